package boxoffice;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/**
 * Keeps a lock's turn or a flight's lead, by renewing it after a third of its time.
 *
 * <p>It counts from when a renewal was sent, which is before Redis starts to count. So it lapses
 * here first, by the clock alone, and it never comes back.
 */
final class Lease {
  /** A flight's leases shrink toward the end of its attempt time. */
  private static final Duration SHORTEST_INTERVAL = Duration.ofMillis(10);

  private final Transport transport;
  private final Route route;
  private final Body grant;
  private final CompletableFuture<Void> lost = new CompletableFuture<>();
  private Deadline validUntil;
  private Future<?> alarm;
  private boolean stopped;

  private Lease(Transport transport, Route route, Body grant) {
    this.transport = transport;
    this.route = route;
    this.grant = grant;
  }

  /** Starts to renew what {@code grant} names, which lasts {@code length} from {@code start}. */
  static Lease keep(Transport transport, Route route, Body grant, Deadline start, Duration length) {
    Lease lease = new Lease(transport, route.then("renew"), grant);
    lease.validUntil = start.plus(length);
    lease.renewLater(start, length);
    return lease;
  }

  synchronized boolean isValid() {
    return !validUntil.hasPassed();
  }

  synchronized Deadline validUntil() {
    return validUntil;
  }

  /** Completes, on a worker, if the lease lapses or is refused before it is stopped. */
  CompletableFuture<Void> lost() {
    return lost;
  }

  synchronized void stop() {
    stopped = true;
    alarm.cancel(false);
  }

  private synchronized void renewLater(Deadline start, Duration length) {
    Deadline due = start.plus(Deadline.third(length)).later(Deadline.after(SHORTEST_INTERVAL));
    setAlarm(due, this::renew);
  }

  private void renew() {
    // A request can overrun its limit, as in a DNS look-up. News of a loss must not wait for it.
    if (!setAlarm(validUntil(), this::loseIfLapsed)) {
      return;
    }
    Deadline sent = Deadline.now();
    Reply reply = transport.tend(route, grant, validUntil());
    if (reply.isDone()) {
      extend(sent, reply.millis("valid_ms"));
    } else if (reply.isPassing() && isValid()) {
      setAlarm(Deadline.now(), this::renew);
    } else {
      lose();
    }
  }

  private synchronized void extend(Deadline sent, Duration length) {
    if (isValid()) {
      validUntil = validUntil.later(sent.plus(length));
      renewLater(sent, length);
    }
  }

  private synchronized boolean setAlarm(Deadline moment, Runnable task) {
    if (alarm != null) {
      alarm.cancel(false);
    }
    if (!stopped) {
      alarm = Background.at(moment.earlier(validUntil), task);
    }
    return !stopped;
  }

  private void loseIfLapsed() {
    if (!isValid()) {
      lose();
    }
  }

  private void lose() {
    synchronized (this) {
      if (stopped) {
        return;
      }
      validUntil = validUntil.earlier(Deadline.now());
      stop();
    }
    lost.complete(null);
  }
}
