package boxoffice;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * One place in a lock's queue, shared by the threads that asked within one window.
 *
 * <p>A worker waits for the grant. Then the lock passes from thread to thread in memory, while the
 * lease is valid, and the last one releases it. Each takes the next of the fences that come
 * with the grant.
 */
final class Turn {
  /** How many fences come with a grant, counting from its own. */
  private static final int PLACES = 2_048;

  private final Transport transport;
  private final Terms terms;
  private final Route route;
  private final Consumer<Turn> whenEnded;
  private final Deadline shutsAt;

  /** Completes once the turn is no longer queued, and its first waiter knows why. */
  private final CompletableFuture<Void> settled = new CompletableFuture<>();

  private final Queue<Waiter> waiters = new ArrayDeque<>();
  private int admitted = 1;
  private boolean shut;
  private Lease lease;
  private Body grant;
  private long nextFence;
  private Guard holder;

  private Turn(Transport transport, Terms terms, Consumer<Turn> whenEnded) {
    this.transport = transport;
    this.terms = terms;
    this.whenEnded = whenEnded;
    route = Route.of("locks", terms.name).thenNew("leases");
    shutsAt = Deadline.after(Deadline.shorter(terms.window, terms.patience));
  }

  static Turn open(Transport transport, Terms terms, Waiter first, Consumer<Turn> whenEnded) {
    Turn turn = new Turn(transport, terms, whenEnded);
    turn.waiters.add(first);
    Background.WORKERS.execute(turn::standInQueue);
    return turn;
  }

  synchronized boolean admit(Waiter waiter) {
    if (shut || admitted == PLACES || shutsAt.hasPassed()) {
      return false;
    }
    admitted++;
    return waiters.add(waiter);
  }

  /** Gives the waiter's guard, or null if its time or this turn ends first. */
  Guard await(Waiter waiter, Deadline deadline) throws InterruptedException {
    try {
      if (!Background.await(waiter.guard, deadline)) {
        Background.result(settled);
        if (leave(waiter)) {
          return null;
        }
      }
      return Background.result(waiter.guard);
    } catch (InterruptedException e) {
      if (!leave(waiter)) {
        waiter.guard.thenAccept(Turn::releaseUnused);
      }
      throw e;
    }
  }

  /** Gives the lock to the next waiter, or releases it. */
  void passOn() {
    if (!handOver()) {
      lease.stop();
      dismiss(null);
      // A broken lease lapses here at once, but blocks the queue until it is released.
      transport.tend(route.then("release"), grant, Deadline.after(terms.lease));
    }
  }

  private boolean handOver() {
    Waiter next;
    Guard guard;
    synchronized (this) {
      next = lease.isValid() ? waiters.poll() : null;
      if (next == null) {
        shut = true;
        return false;
      }
      guard = new Guard(this, lease, nextFence++, next.whenClosed);
      holder = guard;
    }
    next.guard.complete(guard);
    return true;
  }

  private void standInQueue() {
    try {
      Body request = Body.EMPTY.with("lease_ms", terms.lease);
      Duration spell = Deadline.shorter(Deadline.third(terms.lease), Transport.LONGEST_SPELL);
      Deadline waitEnds = shutsAt.plus(terms.patience);
      Deadline sent;
      Reply reply;
      do {
        sent = Deadline.now();
        // To ask with no wait is to give up the place.
        reply = transport.await(route, request, isWanted() ? waitEnds : sent, spell);
      } while (reply.status() == Reply.ASK_AGAIN);
      if (reply.doneOrRefused().isDone()) {
        hold(reply.number("fence"), sent, reply.millis("valid_ms"));
      } else {
        dismiss(null);
      }
    } catch (RuntimeException | Error e) {
      dismiss(e);
    } finally {
      settled.complete(null);
    }
  }

  private void hold(long fence, Deadline sent, Duration length) {
    synchronized (this) {
      nextFence = fence;
      grant = Body.EMPTY.with("fence", Long.toString(fence));
      lease = Lease.keep(transport, route, grant, sent, length);
    }
    if (!lease.isValid()) {
      // Queueing again could go on for ever, if the lease is shorter than a round trip.
      String cause = "the grant took longer to arrive than its lease lasts";
      dismiss(new NotAppliedException("not_applied", cause, null));
    }
    lease.lost().thenRun(this::reportLoss);
    passOn();
  }

  private void reportLoss() {
    dismiss(null);
    synchronized (this) {
      if (holder != null) {
        holder.signalLoss();
      }
    }
  }

  /** Sends the waiters away, with a failure or to queue again. */
  private void dismiss(Throwable failure) {
    Waiter[] dismissed;
    synchronized (this) {
      shut = true;
      dismissed = waiters.toArray(new Waiter[0]);
      waiters.clear();
    }
    whenEnded.accept(this);
    for (Waiter waiter : dismissed) {
      if (failure == null) {
        waiter.guard.complete(null);
      } else {
        waiter.guard.completeExceptionally(failure);
      }
    }
  }

  private synchronized boolean isWanted() {
    shut |= waiters.isEmpty();
    return !waiters.isEmpty();
  }

  private synchronized boolean leave(Waiter waiter) {
    return waiters.remove(waiter);
  }

  private static void releaseUnused(Guard guard) {
    if (guard != null) {
      guard.release();
    }
  }

  /** A thread that waits in a turn. */
  static final class Waiter {
    private final CompletableFuture<Guard> guard = new CompletableFuture<>();
    private final Runnable whenClosed;

    Waiter(Runnable whenClosed) {
      this.whenClosed = whenClosed;
    }
  }

  /** What callers must have in common to share a turn. */
  static final class Terms {
    private final String name;
    private final Duration lease;
    private final Duration window;
    private final Duration patience;

    Terms(String name, Duration lease, Duration window, Duration patience) {
      this.name = name;
      this.lease = lease;
      this.window = window;
      this.patience = patience;
    }

    String name() {
      return name;
    }

    Duration patience() {
      return patience;
    }

    Terms withPatience(Duration left) {
      return new Terms(name, lease, window, left);
    }

    @Override
    public boolean equals(Object other) {
      if (!(other instanceof Terms)) {
        return false;
      }
      Terms that = (Terms) other;
      return name.equals(that.name)
          && lease.equals(that.lease)
          && window.equals(that.window)
          && patience.equals(that.patience);
    }

    @Override
    public int hashCode() {
      return Objects.hash(name, lease, window, patience);
    }
  }
}
