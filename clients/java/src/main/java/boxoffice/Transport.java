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
          Body request = body.with("wait_ms", Deadline.patience(waitEnds.left()));
          Deadline givesUp = Deadline.after(silence(Effect.NONE, timeout)).plus(held);
          return nodes.sendAndWait(route, request, deadline.earlier(givesUp));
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
      final Deadline started = Deadline.now();
      Reply reply = attempt.make(inDoubt, deadline);
      inDoubt |= reply.isInDoubt() && effect != Effect.NONE;
      if (!reply.isPassing()) {
        return inDoubt && !reply.settlesDoubt() ? reply.asMissing(true) : reply;
      }
      // A copy that the deadline cuts short would turn "not applied" into "outcome unknown".
      boolean hasTime = effect == Effect.NONE || started.nanosAgo() < deadline.nanosLeft();
      boolean mayResend = inDoubt ? effect == Effect.ONCE : hasTime;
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

  /** When to give up on a copy that is sent now. */
  Deadline silenceEnds() {
    return Deadline.after(silence(Effect.ONCE, timeout));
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
    Duration silence = silence(effect, limit);
    return (followsDoubt, deadline) ->
        nodes.send(method, route, body, deadline.earlier(Deadline.after(silence)));
  }

  /**
   * How much of a call's time one node may have. By default, a change outwaits the five seconds
   * after which a node that has lost Redis says "not applied".
   */
  private static Duration silence(Effect effect, Duration limit) {
    switch (effect) {
      case NONE:
        return Deadline.third(limit);
      case ONCE:
        return limit.minus(Deadline.third(limit));
      default:
        return limit;
    }
  }
}
