package boxoffice;

/** A quantity of each measure. */
public final class Usage {
  private final Reply reply;

  Usage(Reply reply) {
    this.reply = reply;
  }

  /** Money, in minor units. */
  public long amount() {
    return reply.optionalNumber("amount").orElse(0);
  }

  /** Tickets, or whatever an order has several of. */
  public long units() {
    return reply.optionalNumber("units").orElse(0);
  }

  /** Orders. */
  public long orders() {
    return reply.optionalNumber("orders").orElse(0);
  }

  @Override
  public String toString() {
    return "amount " + amount() + ", units " + units() + ", orders " + orders();
  }
}
