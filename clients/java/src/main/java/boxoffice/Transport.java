package boxoffice;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** Decides when a request is sent again, and what its caller is told if no copy is answered. */
final class Transport {
  /** The longest that a node holds a request. */
  static final Duration LONGEST_SPELL = Duration.ofSeconds(30);

  private static final long FIRST_PAUSE_MILLIS = 10;
  private static final long LONGEST_PAUSE_MILLIS = 500;

  /** What a copy of a request does, if its answer is lost. */
  enum Effect {
    /** Nothing that lasts, so the outcome is never in doubt. */
    NONE,
    /** Its work, once for all copies. */
    ONCE,
    /** Its work, once for each copy. So it is not sent again. */
    EACH_TIME
  }

  /** Sends one copy of a request. */
  interface Attempt {
    Reply make(boolean followsDoubt, Deadline deadline);
  }

  private final Nodes nodes;
  private final Duration timeout;

  Transport(Nodes nodes, Duration timeout) {
    this.nodes = nodes;
    this.timeout = timeout;
  }

  Reply get(Route route) {
    return send("GET", route, null, Effect.NONE);
  }

  Reply send(String method, Route route, Body body, Effect effect) {
    checkOpen();
    return persist(effect, timeout, copiesOf(method, route, body, effect, timeout));
  }

  /** Renews or ends a lease. That is worth trying while it lasts, even after the client closes. */
  Reply tend(Route route, Body body, Deadline leaseEnds) {
    Duration limit = Deadline.shorter(timeout, leaseEnds.left());
    return persist(Effect.NONE, limit, copiesOf("POST", route, body, Effect.NONE, limit));
  }

  /** Asks a node to wait until {@code waitEnds}. It answers within {@code spell} in any case. */
  Reply await(Route route, Body body, Deadline waitEnds, Duration spell) {
    Duration held = Deadline.shorter(waitEnds.left(), spell);
    Attempt attempt =
        (followsDoubt, deadline) -> {
          checkOpen();
          Body request = body.with("wait_ms", waitEnds.left());
          return nodes.sendAndWait(route, request, deadline.earlier(silenceEnds().plus(held)));
        };
    return persist(Effect.NONE, timeout.plus(held), attempt);
  }

  /** Sends a request by other means than its own route, and as often as it takes. */
  Reply persist(Attempt attempt) {
    checkOpen();
    return persist(Effect.ONCE, timeout, attempt);
  }

  private Reply persist(Effect effect, Duration limit, Attempt attempt) {
    Deadline deadline = Deadline.after(limit);
    boolean inDoubt = false;
    long pause = FIRST_PAUSE_MILLIS;
    for (int tries = 1; ; tries++) {
      Reply reply = attempt.make(inDoubt, deadline);
      inDoubt |= reply.isInDoubt() && effect != Effect.NONE;
      if (!reply.isPassing()) {
        return inDoubt && !reply.settlesDoubt() ? reply.asMissing(true) : reply;
      }
      boolean mayResend = !inDoubt || effect == Effect.ONCE;
      if (mayResend && tries % nodes.count() == 0) {
        long jittered = ThreadLocalRandom.current().nextLong(pause / 2, pause);
        deadline.earlier(Deadline.after(Duration.ofMillis(jittered))).sleep();
        pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS);
      }
      if (!mayResend || deadline.hasPassed()) {
        return reply.isInDoubt() == inDoubt ? reply : reply.asMissing(inDoubt);
      }
    }
  }

  /** Sends one copy of a request for {@link #persist}'s callers. */
  Reply sendOnce(Route route, Body body, Deadline deadline) {
    return nodes.send("POST", route, body, deadline);
  }

  /** When to give up on a node that is asked now, so as to leave time for others. */
  Deadline silenceEnds() {
    return Deadline.after(Deadline.third(timeout));
  }

  void checkOpen() {
    if (nodes.isClosed()) {
      throw new IllegalStateException("the client is closed");
    }
  }

  void close() {
    nodes.close();
  }

  private Attempt copiesOf(String method, Route route, Body body, Effect effect, Duration limit) {
    Duration silence = effect == Effect.EACH_TIME ? limit : Deadline.third(limit);
    return (followsDoubt, deadline) ->
        nodes.send(method, route, body, deadline.earlier(Deadline.after(silence)));
  }
}
