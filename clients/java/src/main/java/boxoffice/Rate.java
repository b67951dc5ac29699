package boxoffice;

import boxoffice.Transport.Effect;
import java.time.Duration;
import java.util.Optional;

/** A steady pace with a burst, like a token bucket that starts full. */
public final class Rate {
  private final Transport transport;
  private final Route route;
  private final Body quota;

  Rate(Transport transport, Route route, Body quota) {
    this.transport = transport;
    this.route = route;
    this.quota = quota;
  }

  /** This rate, saving up this many permits while idle. By default it saves one span's worth. */
  public Rate burst(long permits) {
    return new Rate(transport, route, quota.with("burst", permits));
  }

  /**
   * Takes permits if they are there now. With no id, it is never sent twice.
   *
   * @throws OutcomeUnknownException if its answer is lost
   */
  public Decision take(long cost) {
    return send(quota.with("cost", cost), Effect.EACH_TIME);
  }

  /**
   * Takes permits if they are there now, once for this id in ten minutes.
   *
   * @throws ConflictException if the id was allowed with another cost
   */
  public Decision take(String id, long cost) {
    return send(quota.with("cost", cost).with("id", Check.name("id", id)), Effect.ONCE);
  }

  private Decision send(Body take, Effect effect) {
    return new Decision(transport.send("POST", route.then("take"), take, effect).doneOrRefused());
  }

  /** A rate's answer. A refusal uses nothing up. */
  public static final class Decision {
    private final Reply reply;

    Decision(Reply reply) {
      this.reply = reply;
    }

    /** Whether the permits were taken. */
    public boolean isAllowed() {
      return reply.isDone();
    }

    /** Whether its id had been allowed already. */
    public boolean isReplayed() {
      return reply.flag("replayed");
    }

    /** Whether the cost is above the burst, so that waiting will not help. */
    public boolean neverFits() {
      return reply.is("never_fits");
    }

    /** How many permits could be taken now. It is zero for a cost that never fits. */
    public long remaining() {
      return reply.optionalNumber("remaining").orElse(0);
    }

    /** When to try again, if it was refused and waiting will help. */
    public Optional<Duration> retryAfter() {
      return reply.optionalMillis("retry_after_ms");
    }

    @Override
    public String toString() {
      return isAllowed() ? "allowed, " + remaining() + " left" : "refused: " + reply.text("detail");
    }
  }
}
