package boxoffice;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import boxoffice.Relay.Fault;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import okio.BufferedSource;
import okio.Okio;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class TransportTest extends Fixture {
  private static final Duration SHORT = Duration.ofMillis(600);

  @Test
  void callsWithoutAnIdAreNeverResent() {
    Counter counter = relayed.counter(name);
    List<Executable> calls =
        Arrays.asList(
            counter::reset,
            () -> counter.add(1),
            () -> relayed.rate(name, 5, LONG).take(1),
            () -> relayed.flight(name).invalidate());
    for (Executable call : calls) {
      // It is on a connection which has been used before that HTTP libraries like to resend.
      relayed.counter("warm-up").read();
      relay.once(Fault.LOSE_ANSWER);
      assertThrows(OutcomeUnknownException.class, call);
    }
    assertEquals(calls.size(), relay.saw(name).size());
    assertEquals(1, counter.read());
  }

  @Test
  void callsWithAnIdAreResentAndCountOnce() {
    relay.once(Fault.LOSE_ANSWER);
    Counter.Addition addition = relayed.counter(name).period(LONG).add("id", 3);
    assertTrue(addition.isReplayed() && addition.resetsIn().isPresent());
    assertEquals(3, direct.counter(name).read());

    relay.once(Fault.LOSE_ANSWER);
    assertEquals(4, relayed.rate(name, 5, LONG).take("id", 1).remaining());
    assertTrue(relayed.rate(name, 5, LONG).take(5).retryAfter().isPresent());

    relay.once(Fault.LOSE_ANSWER);
    assertTrue(relayed.gate(name, LONG).enter().isAdmitted());
    Gate.Entry second = relayed.gate(name, LONG).enter();
    assertFalse(second.isAdmitted() || second.opensIn().isZero());
  }

  @Test
  void whatNeverLeftGoesToTheNextNodeEvenWithoutAnId() {
    relay.close();
    for (int total = 1; total <= 16; total++) {
      try (Boxoffice client = connect(relay.url, Serve.MAIN.url)) {
        assertEquals(total, client.counter(name).add(1).value());
      }
    }
  }

  @Test
  void silentNodeIsLeftForAnother() throws Exception {
    createCampaign(10);
    relay.always(Fault.STALL);
    // A client starts at a random node.
    while (relay.saw("").isEmpty()) {
      try (Boxoffice client =
          Boxoffice.builder(relay.url, Serve.MAIN.url).timeout(Duration.ofSeconds(4)).build()) {
        assertTrue(client.campaign(name).deduct(Order.of("A", 1)).isAccepted());
      }
    }
  }

  @Test
  void anOutageIsNotAppliedUnlessSomethingWasSent() throws Exception {
    try (Boxoffice client = Boxoffice.builder(relay.url).timeout(SHORT).build()) {
      Campaign sale = client.campaign(name);
      relay.always(Fault.LOSE_REQUEST);
      assertThrows(NotAppliedException.class, sale::status);
      assertThrows(OutcomeUnknownException.class, () -> sale.deduct(Order.of("A", 1)));

      relay.close();
      assertThrows(NotAppliedException.class, () -> sale.deduct(Order.of("B", 1)));
      Order retry = Order.of("A", 1).asRetry();
      assertThrows(OutcomeUnknownException.class, () -> sale.deduct(retry));
      assertFalse(client.health().isUp());
      assertThrows(NotAppliedException.class, () -> client.lock(name).tryAcquire());
    }
  }

  @Test
  void limitedWaitsFailByTheirLimitWhenNothingListens() {
    Duration limit = Duration.ofSeconds(10);
    relay.close();
    try (Boxoffice client = Boxoffice.builder(relay.url).timeout(limit).build()) {
      Deadline timeout = Deadline.after(limit);
      assertThrows(NotAppliedException.class, () -> client.lock(name).tryAcquire(SHORT));
      assertThrows(
          NotAppliedException.class, () -> client.flight(name).getOrLoad(SHORT, () -> null));
      assertFalse(timeout.hasPassed());
    }
  }

  @Test
  void largeRequestsDoNotWaitForDelayedAcknowledgements() throws Exception {
    Nodes nodes = new Nodes(Arrays.asList(Serve.MAIN.url), null);
    String subject = String.join("", Collections.nCopies(12_000, "s"));
    Call large = Route.CHECK.on(name).with(Body.EMPTY.with("subject", subject));
    // Past a connection's first few, each would take 40 ms. A busy machine only delays a good run.
    for (int prompt = 0, sent = 0; prompt < 30; sent++) {
      assertTrue(sent < 1_000, "no thirty requests in a row were prompt");
      Deadline delayed = Deadline.after(Duration.ofMillis(39));
      assertEquals("invalid", nodes.send(large, Deadline.after(PATIENT)).outcome());
      prompt = delayed.hasPassed() ? 0 : prompt + 1;
    }
  }

  @Test
  void connectionThatProxyHasSilentlyDroppedIsReplaced() throws Exception {
    try (Boxoffice client = Boxoffice.builder(relay.url).timeout(Duration.ofSeconds(4)).build()) {
      client.counter(name).add(1);
      relay.dropConnectionsSilently();
      assertEquals(1, client.counter(name).read());
      assertTrue(relay.saw(name).size() > 2, "the dead connection was tried first");
    }
  }

  @Test
  void httpsOffersNoProtocolWhoseConnectionOutlivesTimedOutCalls() throws Exception {
    try (ServerSocket proxy = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Boxoffice client = connect("https://127.0.0.1:" + proxy.getLocalPort())) {
      Threads.POOL.submit(client::health);
      try (Socket socket = proxy.accept()) {
        // The first record of TLS is not encrypted. It lists protocols, each after its length.
        BufferedSource record = Okio.buffer(Okio.source(socket));
        record.skip(3);
        String hello = record.readString(record.readShort(), ISO_8859_1);
        assertTrue(hello.contains("\bhttp/1.1") && !hello.contains("\2h2"));
      }
    }
  }

  @Test
  void noCopyIsSentThatTheDeadlineWouldCutShort() {
    Transport transport = new Transport(new Nodes(Arrays.asList(relay.url), null), SHORT);
    AtomicInteger copies = new AtomicInteger();
    Reply reply =
        transport.persist(
            Route.CANCEL.on(name, "A"),
            transport.deadline(),
            (copy, deadline) -> {
              copies.incrementAndGet();
              Deadline.after(SHORT.dividedBy(2)).sleep();
              return Reply.missing(false, "Redis is down", null);
            });
    assertThrows(NotAppliedException.class, reply::done);
    assertEquals(1, copies.get());
  }

  @Test
  void tokensAreSentAndTheirRefusalIsNamed(@TempDir Path folder) throws Exception {
    String secret = "the-secret-of-the-reader";
    Path tokens = Files.write(folder.resolve("tokens"), Arrays.asList("board read " + secret));
    try (Serve node = Serve.another("--tokens", tokens.toString());
        Boxoffice reader = Boxoffice.builder(node.url).token(secret).build();
        Boxoffice stranger = Boxoffice.builder(node.url).token(null).build()) {
      assertEquals(0, reader.counter(name).read());
      assertEquals("forbidden", codeOf(() -> reader.campaign(name).cancel("A")));
      assertEquals("unauthorized", codeOf(() -> stranger.counter(name).read()));
    }
  }

  @Test
  void badInputIsRefusedBeforeItIsSent() {
    String tooLong = String.join("", Collections.nCopies(86, "票"));
    List<Executable> calls =
        Arrays.asList(
            () -> Order.of("", 1),
            () -> Order.of(tooLong, 1),
            () -> Order.of("A" + Character.MIN_HIGH_SURROGATE, 1),
            () -> Order.of("A", -1),
            () -> Order.of("A", 1).hold(Duration.ofSeconds(Long.MAX_VALUE)),
            () -> relayed.campaign(name).refund("A", "R", 1, -1),
            () -> relayed.lock(name).window(LONG),
            () -> relayed.counter(""),
            () -> Boxoffice.create(),
            () -> Boxoffice.create("ftp://:hunter2@127.0.0.1"),
            () -> Boxoffice.create("redis://:hunter2@127.0.0.1", relay.url),
            () -> Boxoffice.builder(relay.url).namespace("shop").build(),
            () -> Boxoffice.builder(Redis.MAIN.url).token("hunter2").build(),
            () -> Boxoffice.create("http://me:hunter2@127.0.0.1"),
            () -> Boxoffice.builder(relay.url).token("hunter2\n"));
    for (Executable call : calls) {
      String message = assertThrows(IllegalArgumentException.class, call).getMessage();
      assertFalse(message.contains("hunter2"), message);
    }
    assertEquals(0, relay.saw("").size());
  }

  private static String codeOf(Executable call) {
    return assertThrows(BoxofficeException.class, call).code();
  }
}
