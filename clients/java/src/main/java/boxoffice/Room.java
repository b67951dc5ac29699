package boxoffice;

import java.util.OptionalLong;

/** What limits leave. A measure with no limit is empty, and an overdraft is negative. */
public final class Room {
  private final Reply reply;

  Room(Reply reply) {
    this.reply = reply;
  }

  /** Money, in minor units. */
  public OptionalLong amount() {
    return reply.optionalNumber("amount");
  }

  /** Tickets, or whatever an order has several of. */
  public OptionalLong units() {
    return reply.optionalNumber("units");
  }

  /** Orders. */
  public OptionalLong orders() {
    return reply.optionalNumber("orders");
  }

  @Override
  public String toString() {
    return "amount " + amount() + ", units " + units() + ", orders " + orders();
  }
}
