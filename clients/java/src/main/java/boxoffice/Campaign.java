package boxoffice;

import boxoffice.Transport.Effect;
import java.util.Optional;

/**
 * A budget that orders take from. It needs no lock around it.
 *
 * <pre>{@code
 * Outcome outcome = sale.deduct(Order.of("A1001", 1500).subject("alice"));
 * if (!outcome.isAccepted()) {
 *   System.out.println("full price: " + outcome.refusal().message());
 * }
 * }</pre>
 *
 * <p>Each change has one effect however often it is sent, so the client resends it until the
 * timeout, through any node. Concurrent changes share a request, and each succeeds or fails alone.
 * Every call throws {@link NotFoundException} if the campaign does not exist.
 */
public final class Campaign {
  private final Transport transport;
  private final Batcher batcher;
  private final String name;

  Campaign(Transport transport, Batcher batcher, String name) {
    this.transport = transport;
    this.batcher = batcher;
    this.name = name;
  }

  /**
   * Takes an order from the budget, if every limit allows. An order that was granted before is
   * accepted again, even after the campaign has sold out.
   *
   * @throws ConflictException if the id was granted with another subject, amount or units
   */
  public Outcome deduct(Order order) {
    return new Outcome(
        transport.persist(
            (followsDoubt, deadline) ->
                batcher.call(name, order.toDeduct(followsDoubt), deadline)));
  }

  /** Says what {@link #deduct} would answer now, and changes nothing. */
  public Outcome check(Order order) {
    return new Outcome(transport.send("POST", route().then("check"), order.toCheck(), Effect.NONE));
  }

  /**
   * Turns a held order into a spent one. After its hold has ended, it is granted again if the
   * limits allow.
   *
   * @throws NotFoundException if there is no such order
   */
  public Outcome confirm(String orderId) {
    return apply(operation("confirm", orderId));
  }

  /** Ends an order and gives back what it has. An unknown id is blocked against a late deduct. */
  public Outcome cancel(String orderId) {
    return apply(operation("cancel", orderId));
  }

  /**
   * Gives back part of a spent order.
   *
   * @param refundId your own id of the refund, which is applied once however often it is sent
   * @throws NotFoundException if there is no such order
   * @throws ConflictException if the refund's id was used with another amount or units
   */
  public Outcome refund(String orderId, String refundId, long amount, long units) {
    Body refund = operation("refund", orderId).with("id", Check.name("refund id", refundId));
    return apply(refund.with("amount", amount).with("units", units));
  }

  /** Looks up an order. */
  public Optional<OrderRecord> order(String orderId) {
    Reply reply = transport.get(route().then("orders", orderId));
    if (reply.is("not_found")) {
      // This throws if it is the campaign that is missing.
      status();
      return Optional.empty();
    }
    return Optional.of(new OrderRecord(reply.done()));
  }

  /** Looks up what one customer has had, and may still have. */
  public SubjectStatus subject(String subject) {
    return new SubjectStatus(transport.get(route().then("subjects", subject)).done());
  }

  /** Reads the balances. They are for display: only {@link #deduct} decides on an order. */
  public CampaignStatus status() {
    return new CampaignStatus(transport.get(route()).done());
  }

  private Outcome apply(Body operation) {
    return new Outcome(
        transport.persist((followsDoubt, deadline) -> batcher.call(name, operation, deadline)));
  }

  private Route route() {
    return Route.of("campaigns", name);
  }

  private static Body operation(String verb, String orderId) {
    return Body.EMPTY.with("op", verb).with("order", Check.name("order id", orderId));
  }
}
