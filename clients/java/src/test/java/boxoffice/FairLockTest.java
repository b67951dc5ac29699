package boxoffice;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import boxoffice.Relay.Fault;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;

class FairLockTest extends Fixture {
  private static final Duration LEASE = Duration.ofMillis(1_500);
  private static final Duration WIDE = Duration.ofSeconds(1);

  @Test
  void threadsOfSeveralClientsHoldItOneByOneWithRisingFences() throws Exception {
    AtomicReference<Guard> inside = new AtomicReference<>();
    AtomicLong lastFence = new AtomicLong();
    IntFunction<Callable<Void>> caller =
        i ->
            () -> {
              for (int round = 0; round < 10; round++) {
                try (Guard guard = (i % 2 == 0 ? direct : relayed).lock(name).acquire()) {
                  assertNull(inside.getAndSet(guard));
                  assertTrue(lastFence.getAndSet(guard.fence()) < guard.fence());
                  Thread.yield();
                  assertSame(guard, inside.getAndSet(null));
                }
              }
              return null;
            };
    Threads.results(Threads.start(24, caller));
    assertFree();
  }

  @Test
  void callersAreServedInTheOrderOfTheirArrival() throws Exception {
    List<Future<Long>> fences = new ArrayList<>();
    try (Guard first = direct.lock(name).acquire()) {
      fences.add(CompletableFuture.completedFuture(first.fence()));
      for (int i = 1; i <= 6; i++) {
        // Past the window, or this caller would share the last one's turn.
        Thread.sleep(10);
        fences.add(takeAndRelease((i % 3 == 0 ? relayed : direct).lock(name)));
        Serve.awaitQueue(name, i);
      }
    }
    List<Long> served = Threads.results(fences);
    assertEquals(new ArrayList<>(new TreeSet<>(served)), served);
  }

  @Test
  void threadsWithinOneWindowShareOneLease() throws Exception {
    FairLock lock = relayed.lock(name).window(WIDE);
    Future<Long> second;
    long fence;
    try (Guard first = lock.acquire()) {
      fence = first.fence();
      second = Threads.startWaiting(() -> fenceOf(lock));
    }
    assertEquals(fence + 1, second.get());
    assertEquals(1, relay.saw("/release").size());
  }

  @Test
  void holderOutlastsItsLeaseAndOneLostRenewal() throws Exception {
    Future<Long> waiter;
    try (Guard guard = relayed.lock(name).lease(LEASE).acquire()) {
      relay.once(Fault.LOSE_REQUEST);
      waiter = takeAndRelease(direct.lock(name).lease(LEASE));
      Threads.eventually(() -> relay.saw("/renew").size() >= 6);
      assertTrue(guard.isValid());
      assertFalse(waiter.isDone());
    }
    waiter.get();
  }

  @Test
  void holderThatIsCutOffHearsBeforeAnotherIsGranted() throws Exception {
    Guard guard = relayed.lock(name).lease(LEASE).acquire();
    CountDownLatch told = new CountDownLatch(1);
    guard.onLost(told::countDown);
    relay.always(Fault.STALL);
    try (Guard next = direct.lock(name).acquire()) {
      assertFalse(guard.isValid());
      told.await();
      relay.resume();
      assertThrows(LockLostException.class, guard::close);
      guard.close();
      assertTrue(next.fence() > guard.fence());
      assertFalse(relayed.lock(name).tryAcquire().isPresent());
    }
  }

  @Test
  void breakingItTellsTheHolderAndRequeuesTheRestOfItsTurn() throws Exception {
    FairLock lock = direct.lock(name).lease(LEASE).window(WIDE);
    Guard guard = lock.acquire();
    final Future<Long> second = Threads.startWaiting(() -> fenceOf(lock));
    CountDownLatch told = new CountDownLatch(1);
    guard.onLost(told::countDown);
    Serve.operate("POST", "", "locks", name, "break");
    told.await();

    assertThrows(LockLostException.class, guard::close);
    assertTrue(second.get() > guard.fence() + 1);
  }

  @Test
  void lostAnswersLeaveOneGrantAndThenNothing() throws Exception {
    relay.once(Fault.LOSE_ANSWER);
    try (Guard guard = relayed.lock(name).lease(LONG).acquire()) {
      assertTrue(guard.isValid());
      Serve.awaitQueue(name, 0);
      relay.once(Fault.LOSE_REQUEST);
    }
    assertFree();
  }

  @Test
  void nestedAcquireThrowsAndLeavesTheOuterOneHeld() throws Exception {
    try (Guard guard = direct.lock(name).acquire()) {
      assertThrows(IllegalStateException.class, () -> direct.lock(name).acquire());
      assertThrows(IllegalStateException.class, () -> direct.lock(name).tryAcquire());
      direct.lock(name + "-other").acquire().close();
      assertTrue(guard.isValid());
    }
    assertFree();
  }

  @Test
  void limitedWaitsEndAndLeaveNothing() throws Exception {
    FairLock lock = direct.lock(name).window(WIDE);
    Duration limit = Duration.ofMillis(300);
    try (Guard guard = lock.tryAcquire(limit).get()) {
      assertFalse(Threads.POOL.submit(() -> lock.tryAcquire(limit)).get().isPresent());
      assertFalse(relayed.lock(name).tryAcquire(limit).isPresent());
      assertTrue(guard.isValid());
    }
    assertFree();
    direct.lock(name).window(Duration.ZERO).tryAcquire(Duration.ofNanos(1)).get().close();
  }

  @Test
  void interruptedCallersBlockNobody() throws Exception {
    FairLock lock = direct.lock(name).lease(LONG);
    try (Guard guard = lock.acquire()) {
      Future<Long> waiter = takeAndRelease(lock.window(Duration.ZERO));
      Serve.awaitQueue(name, 1);
      waiter.cancel(true);
      assertTrue(guard.isValid());
      Thread.currentThread().interrupt();
    }
    assertTrue(Thread.interrupted());
    lock.acquire().close();
  }

  @Test
  void closingTheClientEndsWaitsButNotHolds() throws Exception {
    try (Guard guard = direct.lock(name).lease(LONG).acquire()) {
      Future<Long> waiter = takeAndRelease(direct.lock(name));
      Serve.awaitQueue(name, 1);
      direct.close();
      assertInstanceOf(IllegalStateException.class, Threads.failureOf(waiter));
      Serve.awaitQueue(name, 0);
      assertTrue(guard.isValid());
    }
    relayed.lock(name).tryAcquire().get().close();
  }

  @Test
  void grantThatOutlivesItsLeaseOnTheWayIsNotUsed() throws Exception {
    relay.once(Fault.STALL);
    FairLock lock = relayed.lock(name).lease(Duration.ofMillis(100));
    final Future<Long> caller = takeAndRelease(lock);
    Threads.eventually(() -> relay.saw(name).size() == 1);
    Thread.sleep(100);
    relay.resume();
    assertInstanceOf(NotAppliedException.class, Threads.failureOf(caller));
  }

  @Test
  void settingsThatTheNodeRefusesAreBadInput() {
    FairLock lock = direct.lock(name).lease(Duration.ofMillis(1));
    assertThrows(IllegalArgumentException.class, lock::acquire);
  }

  private void assertFree() throws Exception {
    assertTrue(Serve.operate("GET", null, "locks", name).get("holder").isJsonNull());
  }

  private static Future<Long> takeAndRelease(FairLock lock) {
    return Threads.POOL.submit(() -> fenceOf(lock));
  }

  private static long fenceOf(FairLock lock) throws InterruptedException {
    try (Guard guard = lock.acquire()) {
      return guard.fence();
    }
  }
}
