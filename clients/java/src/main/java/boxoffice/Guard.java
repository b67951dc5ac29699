package boxoffice;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A held lock. It is renewed until it is closed, which any thread may do.
 *
 * <p>The lock is lost if no renewal gets through for a lease, or if an operator breaks it. The
 * holder is told before anyone else is granted it, unless its process stands still. For that case,
 * pass the {@link #fence} to what the lock protects.
 */
public final class Guard implements AutoCloseable {
  private final Turn turn;
  private final Lease lease;
  private final long fence;
  private final Runnable whenClosed;
  private final AtomicBoolean closed = new AtomicBoolean();
  private final CompletableFuture<Void> lost = new CompletableFuture<>();

  Guard(Turn turn, Lease lease, long fence, Runnable whenClosed) {
    this.turn = turn;
    this.lease = lease;
    this.fence = fence;
    this.whenClosed = whenClosed;
  }

  /**
   * A number above that of every earlier grant of this lock. Store it with each write, and refuse a
   * write that has a lower one.
   */
  public long fence() {
    return fence;
  }

  /** Whether the lock is still held. It asks no node, and once false it stays so. */
  public boolean isValid() {
    return !closed.get() && lease.isValid();
  }

  /**
   * Runs an action on one of the client's threads if the lock is lost while this guard is open, or
   * has been already. To stop blocking work, pass {@code Thread.currentThread()::interrupt}.
   */
  public void onLost(Runnable action) {
    lost.thenRun(() -> Background.WORKERS.execute(action));
  }

  /**
   * Releases the lock. If no node can be told, it passes on when its lease ends. Closing again does
   * nothing.
   *
   * @throws LockLostException if the lock was lost before now
   */
  @Override
  public void close() {
    if (!release()) {
      throw new LockLostException("the lock was lost while it was held, with fence " + fence, null);
    }
  }

  /** Says whether the lock was held to the end. */
  boolean release() {
    if (closed.getAndSet(true)) {
      return true;
    }
    boolean wasValid = lease.isValid();
    whenClosed.run();
    turn.passOn();
    return wasValid;
  }

  void signalLoss() {
    if (!closed.get()) {
      lost.complete(null);
    }
  }
}
