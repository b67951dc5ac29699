package boxoffice;

import boxoffice.Transport.Effect;
import java.time.Duration;
import java.util.Optional;

/** A shared total: a sequence, or with a cap and a period, a hard limit for each window. */
public final class Counter {
  private final Transport transport;
  private final Route route;
  private final Body options;

  Counter(Transport transport, Route route, Body options) {
    this.transport = transport;
    this.route = route;
    this.options = options;
  }

  /** This counter, refusing an add that would take the total past {@code most}. */
  public Counter cap(long most) {
    return new Counter(transport, route, options.with("cap", most));
  }

  /** This counter, returning to zero this long after the add that opens a window. */
  public Counter period(Duration window) {
    return new Counter(transport, route, options.with("period_ms", window));
  }

  /**
   * Adds to the total. With no id, it is never sent twice.
   *
   * @throws OutcomeUnknownException if its answer is lost
   */
  public Addition add(long by) {
    return send(options.with("by", by), Effect.EACH_TIME);
  }

  /**
   * Adds to the total, once for this id in ten minutes. A replay gives the first total.
   *
   * @throws ConflictException if the id was added with another amount
   */
  public Addition add(String id, long by) {
    return send(options.with("by", by).with("id", Check.name("id", id)), Effect.ONCE);
  }

  /** The total, which is zero for a counter that is not in use. */
  public long read() {
    return transport.get(route).done().number("value");
  }

  /** Returns the total to zero. It is never sent twice. */
  public void reset() {
    transport.send("DELETE", route, Body.EMPTY, Effect.EACH_TIME).done();
  }

  private Addition send(Body add, Effect effect) {
    return new Addition(transport.send("POST", route.then("add"), add, effect).doneOrRefused());
  }

  /** A counter's answer to an add. */
  public static final class Addition {
    private final Reply reply;

    Addition(Reply reply) {
      this.reply = reply;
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
