package boxoffice;

import boxoffice.Route.Effect;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;

/** One request, as either engine takes it. */
final class Call {
  private static final String PROCESS_ID = UUID.randomUUID().toString();
  private static final AtomicLong ISSUED_IDS = new AtomicLong();

  final Route route;
  final String[] ids;
  final Body body;
  final Effect effect;

  Call(Route route, String[] ids, Body body, Effect effect) {
    this.route = route;
    this.ids = ids;
    this.body = body;
    this.effect = effect;
  }

  /** An id that no other call has, in any process. */
  static String newId() {
    return PROCESS_ID + '-' + ISSUED_IDS.incrementAndGet();
  }

  Call with(Body request) {
    return new Call(route, ids, request, effect);
  }

  /** This call under a caller's id, which makes it safe to send again. */
  Call under(String id) {
    return with(body.with("id", Check.name("id", id))).idempotent();
  }

  /** This call, whose request has an id that makes it safe to send again. */
  Call idempotent() {
    return new Call(route, ids, body, Effect.ONCE);
  }

  /** This call on an order, as one operation of a list. The campaign is left to the caller. */
  Body asOperation() {
    Body operation = body.with("op", route.call).with("order", ids[1]);
    return route == Route.REFUND ? operation.with("id", ids[2]) : operation;
  }

  /** Another step on the same lease or claim. */
  Call then(Route step, Body request) {
    return step.on(ids).with(request);
  }
}
