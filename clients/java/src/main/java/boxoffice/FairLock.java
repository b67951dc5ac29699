package boxoffice;

import java.time.Duration;
import java.util.Optional;

/**
 * A lock across processes and languages: first come, first served, with no polling.
 *
 * <pre>{@code
 * try (Guard guard = boxoffice.lock("seats:42").acquire()) {
 *   seats.book(42, guard.fence());
 * }
 * }</pre>
 *
 * <p>It is not re-entrant. A thread that asks for a lock while the guard that it was given is still
 * open gets an {@link IllegalStateException}, where it would otherwise wait for itself.
 */
public final class FairLock {
  private static final Duration DEFAULT_LEASE = Duration.ofSeconds(10);
  private static final Duration DEFAULT_WINDOW = Duration.ofMillis(5);
  private static final Duration LONGEST_WINDOW = Duration.ofSeconds(1);

  private final Turns turns;
  private final String name;
  private final Duration lease;
  private final Duration window;

  FairLock(Turns turns, String name) {
    this(turns, name, DEFAULT_LEASE, DEFAULT_WINDOW);
  }

  private FairLock(Turns turns, String name, Duration lease, Duration window) {
    this.turns = turns;
    this.name = name;
    this.lease = lease;
    this.window = window;
  }

  /**
   * This lock, outliving a dead holder by this long: from 100 ms to 24 hours, and 10 seconds by
   * default. It is no limit on a living holder, whose lease is renewed.
   */
  public FairLock lease(Duration length) {
    return new FairLock(turns, name, Check.time("lease", length), window);
  }

  /**
   * This lock, with another bound on unfairness. Threads that ask within one window share a place
   * in the queue, and pass the lock on in memory. It is 5 ms by default, and at most a second. Zero
   * gives strict order.
   */
  public FairLock window(Duration length) {
    Check.within("window", length, Duration.ZERO, LONGEST_WINDOW);
    return new FairLock(turns, name, lease, length);
  }

  /**
   * Waits for the lock, for as long as it takes.
   *
   * @throws NotAppliedException if no node can be reached for the client's timeout
   */
  public Guard acquire() throws InterruptedException {
    return tryAcquire(Deadline.FOREVER).orElseThrow(IllegalStateException::new);
  }

  /** Takes the lock if it is free and nobody waits for it. */
  public Optional<Guard> tryAcquire() throws InterruptedException {
    return tryAcquire(Duration.ZERO);
  }

  /**
   * Waits for the lock, up to a limit. It always hears a node's answer, so a free lock is taken
   * however short the limit is, and an outage is an exception and not an empty result.
   */
  public Optional<Guard> tryAcquire(Duration limit) throws InterruptedException {
    return turns.acquire(new Turn.Terms(name, lease, window, Deadline.patience(limit)));
  }
}
