package boxoffice;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A shared total: a sequence, or with a cap and a period, a hard limit for each window. */
public final class Counter {
  private final Core core;
  private final String name;
  private final Body options;

  Counter(Core core, String name, Body options) {
    this.core = core;
    this.name = name;
    this.options = options;
  }

  /** This counter, refusing an add that would take the total past {@code most}. */
  public Counter cap(long most) {
    return new Counter(core, name, options.with("cap", most));
  }

  /** This counter, returning to zero this long after the add that opens a window. */
  public Counter period(Duration window) {
    return new Counter(core, name, options.with("period_ms", window));
  }

  /**
   * This counter, which with {@code false} answers without waiting for Redis's replicas. It then
   * works while one is down, and a failover may undo an add.
   */
  public Counter waitForReplicas(boolean waits) {
    return new Counter(core, name, options.waitingForReplicas(waits));
  }

  /**
   * Adds to the total. With no id, it is never sent twice.
   *
   * @throws OutcomeUnknownException if its answer is lost
   */
  public Addition add(long by) {
    return new Addition(core.call(adding(by)));
  }

  /**
   * Adds to the total, once for this id in ten minutes. A replay gives the first total.
   *
   * @throws ConflictException if the id was added with another amount
   */
  public Addition add(String id, long by) {
    return new Addition(core.call(adding(by).under(id)));
  }

  /** Starts an {@link #add(long)}. */
  public CompletableFuture<Addition> addAsync(long by) {
    return core.callAsync(adding(by), Addition::new);
  }

  /** Starts an {@link #add(String, long)}. */
  public CompletableFuture<Addition> addAsync(String id, long by) {
    return core.callAsync(adding(by).under(id), Addition::new);
  }

  /** The total, which is zero for a counter that is not in use. */
  public long read() {
    return core.call(Route.SHOW_COUNTER.on(name)).done().number("value");
  }

  /** Returns the total to zero. It is never sent twice. */
  public void reset() {
    core.call(Route.RESET_COUNTER.on(name).with(options.alsoFor(Body.EMPTY))).done();
  }

  private Call adding(long by) {
    return Route.ADD_TO_COUNTER.on(name).with(options.with("by", by));
  }

  /** A counter's answer to an add. */
  public static final class Addition {
    private final Reply reply;

    Addition(Reply reply) {
      this.reply = reply.doneOrRefused();
    }

    /** Whether it was added. An add that would pass the cap is refused whole. */
    public boolean isAdded() {
      return reply.isDone();
    }

    /** Whether its id had been added already. */
    public boolean isReplayed() {
      return reply.flag("replayed");
    }

    /** The total just after this add, or when it was refused. */
    public long value() {
      return reply.number("value");
    }

    /** How long until the total returns to zero, if the counter has a window. */
    public Optional<Duration> resetsIn() {
      return reply.optionalMillis(isAdded() ? "resets_in_ms" : "retry_after_ms");
    }

    @Override
    public String toString() {
      return (isAdded() ? "added" : "refused") + ", the total is " + value();
    }
  }
}
