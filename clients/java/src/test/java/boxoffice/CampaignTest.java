package boxoffice;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import boxoffice.Relay.Fault;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CampaignTest extends Fixture {
  @BeforeEach
  void createCampaign() throws Exception {
    Serve.createCampaign(name, 1_000);
  }

  @Test
  void callersWhoArriveDuringOneRequestShareTheNextAndFailAlone() throws Exception {
    Campaign sale = relayed.campaign(name);
    relay.once(Fault.STALL);
    final Future<Outcome> first = Threads.POOL.submit(() -> sale.deduct(Order.of("first", 1)));
    Threads.eventually(() -> relay.saw("first").size() == 1);

    List<Order> orders = new ArrayList<>();
    orders.add(Order.of("first", 2));
    orders.add(Order.of("impossible", Long.MAX_VALUE));
    orders.add(Order.of("dear", 5_000));
    for (int i = 0; i < 20; i++) {
      orders.add(Order.of("order-" + i, i + 1));
    }
    List<Future<Outcome>> outcomes = new ArrayList<>();
    for (Order order : orders) {
      outcomes.add(Threads.startWaiting(() -> sale.deduct(order)));
    }
    relay.resume();

    assertTrue(first.get().isAccepted());
    assertInstanceOf(ConflictException.class, Threads.failureOf(outcomes.get(0)));
    assertInstanceOf(IllegalArgumentException.class, Threads.failureOf(outcomes.get(1)));
    assertEquals(Refusal.Reason.LIMIT_REACHED, outcomes.get(2).get().refusal().reason());
    for (int i = 3; i < orders.size(); i++) {
      assertEquals(orders.get(i).id(), outcomes.get(i).get().receipt().order().id());
    }
    assertEquals(2, relay.saw("/batch").size());
  }

  @ParameterizedTest
  @EnumSource(names = {"LOSE_REQUEST", "LOSE_ANSWER", "BAD_GATEWAY"})
  void resentDeductIsMarkedAndChargedOnce(Fault fault) {
    relay.once(fault);
    Receipt receipt = relayed.campaign(name).deduct(Order.of("A", 1_000)).receipt();

    assertEquals(fault != Fault.LOSE_REQUEST, receipt.isReplayed());
    assertFalse(relay.saw("/batch").get(0).contains("retry"));
    assertTrue(relay.saw("/batch").get(1).contains("\"retry\":true"));
    assertEquals(1_000, direct.campaign(name).status().spent().amount());
  }

  @Test
  void refusedRetryKeepsTheFirstCopyFromLandingLate() {
    Campaign sale = direct.campaign(name);
    sale.deduct(Order.of("all", 1_000));
    relay.once(Fault.LOSE_REQUEST);
    assertFalse(relayed.campaign(name).deduct(Order.of("A", 1)).isAccepted());
    assertFalse(sale.deduct(Order.of("B", 1).asRetry()).isAccepted());
    assertFalse(sale.deduct(Order.of("C", 1)).isAccepted());

    sale.cancel("all");
    assertEquals(Refusal.Reason.CANCELLED, sale.deduct(Order.of("A", 1)).refusal().reason());
    assertEquals(Refusal.Reason.CANCELLED, sale.deduct(Order.of("B", 1)).refusal().reason());
    assertTrue(sale.deduct(Order.of("C", 1)).isAccepted());
  }

  @Test
  void theBooksMatchWhatCallersWereToldWhileNodesDie() throws Exception {
    try (Serve one = Serve.another();
        Serve two = Serve.another();
        Boxoffice client = connect(one.url, two.url, Serve.MAIN.url)) {
      Campaign sale = client.campaign(name);
      AtomicInteger next = new AtomicInteger();
      AtomicInteger accepted = new AtomicInteger();
      Callable<Void> buyer =
          () -> {
            for (int i = next.getAndIncrement(); i < 1_500; i = next.getAndIncrement()) {
              if (i == 300 || i == 600) {
                (i == 300 ? one : two).kill();
              }
              accepted.addAndGet(sale.deduct(Order.of("order-" + i, 1)).isAccepted() ? 1 : 0);
            }
            return null;
          };
      Threads.results(Threads.start(32, i -> buyer));

      assertEquals(1_000, accepted.get());
      assertEquals(1_000, sale.status().spent().amount());
    }
  }

  @Test
  void lookUpsTellAnUnknownOrderFromAnUnknownCampaign() {
    Campaign sale = direct.campaign(name);
    sale.deduct(Order.of("A", 30).subject("bob").subject("alice").units(2).hold(LONG));

    OrderRecord order = sale.order("A").get();
    assertEquals(OrderRecord.State.HELD, order.state());
    assertEquals(LONG, Duration.between(order.chargedAt(), order.expiresAt().get()));
    SubjectStatus alice = sale.subject("alice");
    assertEquals(2, alice.used().units());
    assertEquals(30, alice.today().amount());
    assertFalse(alice.available().orders().isPresent());
    assertEquals("A", alice.latestOrders().get(0).id());
    assertFalse(sale.order("B").isPresent());
    assertThrows(NotFoundException.class, () -> direct.campaign("missing").order("A"));
  }

  @Test
  void anInterruptedThreadStillCancelsItsOrder() {
    Thread.currentThread().interrupt();
    Outcome outcome = direct.campaign(name).cancel("A");
    assertTrue(Thread.interrupted());
    assertTrue(outcome.isAccepted());
  }
}
