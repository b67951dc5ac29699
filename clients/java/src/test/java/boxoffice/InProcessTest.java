package boxoffice;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What only the engine in process has: its options, its threads, and the native boundary. */
class InProcessTest extends Fixture {
  private static final Duration SHORT = Duration.ofMillis(500);
  private static final Body OPTIONS =
      Body.EMPTY.with("actor", "test").with("timeout_ms", PATIENT).with("lease_ms", 1_000);

  @Override
  Via via() {
    return Via.IN_PROCESS;
  }

  @Test
  void firstCallersOfNewClientShareOneTurnInTheirOrder() throws Exception {
    FairLock lock = direct.lock(name).window(Duration.ofSeconds(1));
    // They all have to wait while the client subscribes.
    Redis.MAIN.command("CLIENT PAUSE 100");
    List<CompletableFuture<Guard>> guards = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      guards.add(lock.acquireAsync());
    }
    guards.forEach(guard -> guard.thenAccept(Guard::close));
    for (int i = 1; i < guards.size(); i++) {
      assertEquals(guards.get(0).get().fence() + i, guards.get(i).get().fence());
    }
  }

  @Test
  void localServerIsPrivateAndEndsWithItsClient() {
    String url;
    try (Boxoffice one = Boxoffice.local();
        Boxoffice other = Boxoffice.local();
        Boxoffice twin = Boxoffice.create(one.url())) {
      url = one.url();
      one.counter(name).add(3);
      assertEquals(3, twin.counter(name).read());
      assertEquals(0, other.counter(name).read());
      assertTrue(one.health().isUp());
    }
    assertThrows(NotAppliedException.class, () -> Boxoffice.create(url));
  }

  @Test
  void optionsReachTheLibrary() throws Exception {
    try (Boxoffice shop =
        Boxoffice.builder(Redis.MAIN.url).namespace("shop").actor("ops").build()) {
      shop.campaign(name).create(Definition.of());
      assertEquals("ops", shop.campaign(name).journal().read(1).get(0).actor().get());
      assertThrows(NotFoundException.class, direct.campaign(name)::status);
    }
    try (Boxoffice wary = Boxoffice.builder(Redis.MAIN.url).replicas(1).timeout(SHORT).build()) {
      assertThrows(BoxofficeException.class, () -> wary.campaign(name).create(Definition.of()));
    }
    try (Redis forgetful = new Redis("--appendonly", "no");
        Boxoffice strict = connect(forgetful.url);
        Boxoffice lax = Boxoffice.builder(forgetful.url).allowVolatile(true).build()) {
      Executable create = () -> strict.campaign(name).create(Definition.of());
      assertEquals("unsafe_server", assertThrows(BoxofficeException.class, create).code());
      assertTrue(lax.campaign(name).create(Definition.of()).isAccepted());
    }
    Boxoffice.Builder odd = Boxoffice.builder(Redis.MAIN.url).namespace("a b");
    assertThrows(IllegalArgumentException.class, odd::build);
  }

  @Test
  void tlsTakesTheAuthorityAndTheIdentity(@TempDir Path folder) throws Exception {
    String make =
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis"
            + " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false"
            + " -keyout key -out cert";
    assertEquals(
        0, new ProcessBuilder(make.split(" ")).directory(folder.toFile()).start().waitFor());
    byte[] cert = Files.readAllBytes(folder.resolve("cert"));
    byte[] key = Files.readAllBytes(folder.resolve("key"));
    int port = Redis.freePort();
    String options =
        "--tls-port %d --tls-cert-file %2$s/cert --tls-key-file %2$s/key"
            + " --tls-ca-cert-file %2$s/cert";
    try (Redis redis = new Redis(String.format(options, port, folder).split(" "))) {
      Boxoffice.Builder builder = Boxoffice.builder("rediss://127.0.0.1:" + port).tlsCa(cert);
      assertThrows(BoxofficeException.class, builder::build);
      try (Boxoffice secure = builder.tlsIdentity(cert, key).build();
          Boxoffice plain = connect(redis.url)) {
        secure.counter(name).add(1);
        assertEquals(1, plain.counter(name).read());
      }
    }
  }

  @Test
  void outageIsAnExceptionWithItsCauseInTheHealthAndTheLog() throws Exception {
    CountDownLatch logged = new CountDownLatch(1);
    Background.LOG.setFilter(
        line -> {
          logged.countDown();
          return false;
        });
    try (Redis redis = new Redis();
        Boxoffice client = Boxoffice.builder(redis.url).timeout(SHORT.multipliedBy(4)).build()) {
      final Guard guard = client.lock(name).lease(SHORT.multipliedBy(3)).acquire();
      redis.kill();

      assertThrows(
          NotAppliedException.class, () -> client.flight(name).getOrLoad(SHORT, () -> null));
      assertThrows(NotAppliedException.class, () -> client.lock("other").tryAcquire());
      assertEquals("down: Redis does not answer", client.health().toString());
      assertThrows(LockLostException.class, guard::close);
      logged.await();
    } finally {
      Background.LOG.setFilter(null);
    }
  }

  @Test
  void closeThatRacesCallsEndsEachWithAnAnswerOrAnException() throws Exception {
    for (int round = 0; round < 10; round++) {
      Boxoffice client = connect(Redis.MAIN.url);
      String id = name + round;
      AtomicLong added = new AtomicLong();
      Callable<Void> caller =
          () -> {
            while (true) {
              try (Guard guard = client.lock(id).lease(LONG).acquire()) {
                assertTrue(guard.isValid());
              }
              client.counter(id).add(1);
              added.incrementAndGet();
            }
          };
      final List<Future<Void>> callers = Threads.start(8, i -> caller);
      Threads.eventually(() -> added.get() > 20);
      Threads.POOL.submit(client::close);
      client.close();

      callers.forEach(it -> assertInstanceOf(IllegalStateException.class, Threads.failureOf(it)));
      assertEquals(added.get(), direct.counter(id).read());
      direct.lock(id).acquire().close();
      assertThrows(IllegalStateException.class, client.counter(id)::read);
      assertFalse(client.health().isUp());
    }
  }

  @Test
  void callThatSlipsPastCloseIsRefusedAndHasNoEffect() {
    // An engine is asked after the client's own check, so this is the latest that a call can come.
    Engine engine = new NativeEngine(Redis.MAIN.url, OPTIONS);
    LockTerms terms = new LockTerms(name, Body.EMPTY.with("lease_ms", LONG), Body.EMPTY);
    Patience patience = Patience.of(Deadline.FOREVER, PATIENT);
    final Grant open = engine.acquire(terms, patience).join();
    engine.close();

    Call add = Route.ADD_TO_COUNTER.on(name).with(Body.EMPTY.with("by", 1));
    assertEquals("client_closed", engine.call(add).outcome());
    assertEquals("client_closed", engine.acquire(terms, patience).join().reply.outcome());
    assertEquals(0, direct.counter(name).read());
    assertEquals(0, direct.lock(name).status().waiting());
    assertTrue(open.release());
    assertFalse(direct.lock(name).status().holder().isPresent());
  }

  @Test
  void renewalOutlastsPausesOfTheJvmButNotItsSilence() throws Exception {
    // Nothing takes this session's answers after the first, as if its JVM stood still.
    long session = openSession();
    Native.take(session);
    Body hold =
        Body.EMPTY.with("request", Body.EMPTY.with("lease_ms", 1_500)).with("forever", true);
    final Deadline twoLeases = Deadline.after(Duration.ofSeconds(3));
    Native.submit(session, Frames.request(2, 0, "hold_lock", new String[] {name}, hold));
    Threads.eventually(() -> Native.isValid(session, 2));

    direct.lock(name).acquire().close();
    assertTrue(twoLeases.hasPassed());
    assertFalse(Native.isValid(session, 2));
    closeSession(session);
  }

  @Test
  void nativeMethodsSurviveAnyArguments() {
    Random random = new Random(1);
    long session = openSession();
    String[] ids = {name};
    for (int i = 0; i < 2_000; i++) {
      byte[] frame = Frames.request(i + 2, 0, "show_counter", ids, Body.EMPTY);
      frame[random.nextInt(frame.length)] = (byte) random.nextInt();
      Native.submit(session, Arrays.copyOf(frame, frame.length - random.nextInt(3) * (i % 30)));
      assertFalse(Native.isValid(session, random.nextLong()));
    }
    Native.submit(session, null);
    assertEquals(new TreeSet<>(Arrays.asList("", "invalid")), closeSession(session));

    for (long gone : new long[] {session, 0, -1, Long.MAX_VALUE}) {
      assertNotEquals(Native.QUEUED, Native.submit(gone, new byte[3]));
      assertNull(Native.take(gone));
      assertFalse(Native.isValid(gone, 2));
    }
    long unconnected = Native.open(null);
    while (Native.take(unconnected) != null) {
      Native.submit(unconnected, new byte[0]);
    }
  }

  @Test
  void nullsAndHalfCharactersAreExceptions() {
    assertThrows(NullPointerException.class, () -> direct.lock(null));
    assertThrows(NullPointerException.class, () -> direct.campaign(name).deduct(null));
    assertThrows(NullPointerException.class, () -> direct.lock(name).tryAcquire(null));
    assertThrows(NullPointerException.class, () -> Boxoffice.create((String) null));
    String half = "a" + Character.MIN_LOW_SURROGATE;
    assertThrows(IllegalArgumentException.class, () -> direct.counter(half));
    assertThrows(IllegalArgumentException.class, () -> direct.campaign(name).because(half));
    String odd = name + "\0\"\\😀";
    direct.counter(odd).add(1);
    assertEquals(1, relayed.counter(odd).read());
  }

  @ParameterizedTest
  @CsvSource({
    "Linux, amd64, /usr/lib/libc.so.6, linux-x86_64-gnu",
    "Linux, aarch64, /lib/ld-musl-aarch64.so.1, linux-aarch64-musl",
    "Mac OS X, aarch64, none, macos-aarch64",
    "Mac OS X, x86_64, none, macos-x86_64",
    "Windows Server 2022, amd64, none, windows-x86_64"
  })
  void platformIsNamedAsTheJarsFoldersAre(String os, String arch, String maps, String folder) {
    assertEquals(folder, NativeLibrary.platform(os, arch, maps));
  }

  @Test
  void onlyOldCopiesOfTheLibraryAreClearedUp(@TempDir Path parent) throws Exception {
    String fresh = "boxoffice-native-2";
    for (String name : new String[] {"boxoffice-native-1", fresh, "boxoffice-native-1.0", "1"}) {
      Path folder = Files.createDirectory(parent.resolve(name));
      Files.createFile(folder.resolve(System.mapLibraryName("boxoffice_jni")));
      assertTrue(name.equals(fresh) || folder.toFile().setLastModified(1_000));
    }
    NativeLibrary.deleteOldCopies(parent.toFile());
    Set<String> left = new TreeSet<>(Arrays.asList(parent.toFile().list()));
    assertEquals("[1, boxoffice-native-1.0, boxoffice-native-2]", left.toString());
  }

  private static long openSession() {
    return Native.open(OPTIONS.with("url", Redis.MAIN.url).toBytes());
  }

  /** Gives the codes of all of its answers. */
  private static Set<String> closeSession(long session) {
    Native.submit(session, Frames.request(-1, 0, "close_client", new String[0], Body.EMPTY));
    Set<String> codes = new TreeSet<>();
    for (byte[] batch = Native.take(session); batch != null; batch = Native.take(session)) {
      Frames.readAnswers(batch, (number, status, code, body) -> codes.add(code));
    }
    return codes;
  }
}
