package boxoffice;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A steady pace with a burst, like a token bucket that starts full. */
public final class Rate {
  private final Core core;
  private final String name;
  private final Body quota;

  Rate(Core core, String name, Body quota) {
    this.core = core;
    this.name = name;
    this.quota = quota;
  }

  /** This rate, saving up this many permits while idle. By default it saves one span's worth. */
  public Rate burst(long permits) {
    return new Rate(core, name, quota.with("burst", permits));
  }

  /**
   * This rate, with another quota over another span, such as five a day beside ten a second. A call
   * takes from all of its quotas or from none.
   */
  public Rate and(long permits, Duration per) {
    return and(permits, per, permits);
  }

  /** The same, where that quota saves up {@code burst} permits while idle. */
  public Rate and(long permits, Duration per, long burst) {
    Body other = Body.EMPTY.with("rate", permits).with("per_ms", per).with("burst", burst);
    return new Rate(core, name, quota.plus("and", other));
  }

  /**
   * This rate, which with {@code false} answers without waiting for Redis's replicas. It then works
   * while one is down, and a failover may give permits back.
   */
  public Rate waitForReplicas(boolean waits) {
    return new Rate(core, name, quota.waitingForReplicas(waits));
  }

  /**
   * Takes permits if they are there now. With no id, it is never sent twice.
   *
   * @throws OutcomeUnknownException if its answer is lost
   */
  public Decision take(long cost) {
    return new Decision(core.call(taking(cost)));
  }

  /**
   * Takes permits if they are there now, once for this id in ten minutes.
   *
   * @throws ConflictException if the id was allowed with another cost
   */
  public Decision take(String id, long cost) {
    return new Decision(core.call(taking(cost).under(id)));
  }

  /** Starts a {@link #take(long)}. */
  public CompletableFuture<Decision> takeAsync(long cost) {
    return core.callAsync(taking(cost), Decision::new);
  }

  /** Starts a {@link #take(String, long)}. */
  public CompletableFuture<Decision> takeAsync(String id, long cost) {
    return core.callAsync(taking(cost).under(id), Decision::new);
  }

  private Call taking(long cost) {
    return Route.TAKE_RATE.on(name).with(quota.with("cost", cost));
  }

  /** A rate's answer. A refusal uses nothing up. */
  public static final class Decision {
    private final Reply reply;

    Decision(Reply reply) {
      this.reply = reply.doneOrRefused();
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
