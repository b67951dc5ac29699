package boxoffice;

import boxoffice.Transport.Effect;
import java.time.Duration;

/** Admits the first caller, and then nobody else for a period. */
public final class Gate {
  private final Transport transport;
  private final Route route;
  private final Body period;

  Gate(Transport transport, Route route, Body period) {
    this.transport = transport;
    this.route = route;
    this.period = period;
  }

  /** Enters as a new caller. */
  public Entry enter() {
    return enterAt(route.thenNew("entries"));
  }

  /** Enters under an id. The id that was admitted is admitted again until the period ends. */
  public Entry enter(String id) {
    return enterAt(route.then("entries", id));
  }

  private Entry enterAt(Route entry) {
    return new Entry(transport.send("PUT", entry, period, Effect.ONCE).doneOrRefused());
  }

  /** A gate's answer. */
  public static final class Entry {
    private final Reply reply;

    Entry(Reply reply) {
      this.reply = reply;
    }

    /** Whether this caller came first. */
    public boolean isAdmitted() {
      return reply.isDone();
    }

    /** Whether its id had been admitted already. */
    public boolean isReplayed() {
      return reply.flag("replayed");
    }

    /** How long the gate stays shut. */
    public Duration opensIn() {
      return reply.millis(isAdmitted() ? "opens_in_ms" : "retry_after_ms");
    }

    @Override
    public String toString() {
      return (isAdmitted() ? "admitted" : "refused") + ", opens in " + opensIn();
    }
  }
}
