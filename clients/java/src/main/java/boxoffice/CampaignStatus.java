package boxoffice;

/** A campaign at one moment. The figures are those of all processes. */
public final class CampaignStatus {
  /** The states of a campaign. */
  public enum State {
    /** It takes orders. */
    OPEN,
    /** A limit is used up. A cancel or a top-up reopens it. */
    SOLD_OUT,
    /** It has not started. */
    SCHEDULED,
    /** Its time is over. */
    ENDED,
    /** An operator has paused it. */
    PAUSED,
    /** Redis lost history, and it waits for an operator. */
    SUSPENDED,
    /** It is closed for good. */
    CLOSED,
    /** One that is newer than this client. */
    OTHER
  }

  private final Reply reply;

  CampaignStatus(Reply reply) {
    this.reply = reply;
  }

  /** Whether it takes orders. */
  public State state() {
    return reply.constant("state", State.OTHER);
  }

  /** What spent orders take. */
  public Usage spent() {
    return new Usage(reply.object("spent"));
  }

  /** What held orders take. */
  public Usage held() {
    return new Usage(reply.object("held"));
  }

  /** What the total limits leave. */
  public Room available() {
    return new Room(reply.object("available"));
  }

  /** What the daily limits leave today. */
  public Room availableToday() {
    return new Room(reply.object("available_today"));
  }

  @Override
  public String toString() {
    return reply.text("name") + " is " + reply.text("state") + ", and has spent " + spent();
  }
}
