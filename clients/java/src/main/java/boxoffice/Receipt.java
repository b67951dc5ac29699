package boxoffice;

/** What an accepted operation did. */
public final class Receipt {
  private final Reply reply;

  Receipt(Reply reply) {
    this.reply = reply;
  }

  /** The order afterwards. */
  public OrderRecord order() {
    return new OrderRecord(reply);
  }

  /**
   * Whether it had been done before. That may have been by this very call, if its first answer was
   * lost, so treat a replay as any other success.
   */
  public boolean isReplayed() {
    return reply.flag("replayed");
  }

  /** What went back to the campaign, which on a replay is nothing. */
  public Usage returned() {
    return new Usage(reply.object("returned"));
  }

  @Override
  public String toString() {
    return order() + (isReplayed() ? " (replayed)" : "");
  }
}
