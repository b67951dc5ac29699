package boxoffice;

import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Puts each caller of a lock in a turn, and in another if that one is lost before it is served. */
final class Turns {
  private final Transport transport;

  /** The latest turn on each set of terms, until it ends. */
  private final Map<Turn.Terms, Turn> latest = new ConcurrentHashMap<>();

  /** The pairs of a thread and a lock's name that have a call or a guard open. */
  private final Set<Object> engaged = ConcurrentHashMap.newKeySet();

  Turns(Transport transport) {
    this.transport = transport;
  }

  Optional<Guard> acquire(Turn.Terms terms) throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    Object caller = Arrays.asList(Thread.currentThread(), terms.name());
    if (!engaged.add(caller)) {
      throw new IllegalStateException(
          "this thread already holds the lock " + terms.name() + ", which is not re-entrant");
    }
    Guard guard = null;
    try {
      guard = queue(terms, () -> engaged.remove(caller));
      return Optional.ofNullable(guard);
    } finally {
      if (guard == null) {
        engaged.remove(caller);
      }
    }
  }

  private Guard queue(Turn.Terms first, Runnable whenClosed) throws InterruptedException {
    Deadline deadline = Deadline.after(first.patience());
    for (Turn.Terms terms = first; ; terms = terms.withPatience(deadline.left())) {
      transport.checkOpen();
      Turn.Waiter waiter = new Turn.Waiter(whenClosed);
      Guard guard = join(terms, waiter).await(waiter, deadline);
      if (guard != null || deadline.hasPassed()) {
        return guard;
      }
    }
  }

  private Turn join(Turn.Terms terms, Turn.Waiter waiter) {
    return latest.compute(
        terms,
        (same, open) ->
            open != null && open.admit(waiter)
                ? open
                : Turn.open(transport, terms, waiter, ended -> latest.remove(terms, ended)));
  }
}
