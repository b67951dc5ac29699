package boxoffice;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** For {@link JarCheck} to start, with a heap too small for a flight's value: {@code URL NAME}. */
public final class FullHeap {
  private static volatile boolean isOver;

  private FullHeap() {}

  /** Prints how each read has ended, and whether a lock that it held all along is still held. */
  public static void main(String[] arguments) throws Exception {
    Boxoffice client = Boxoffice.builder(arguments[0]).timeout(Duration.ofSeconds(90)).build();
    String name = arguments[1];
    final Guard held = client.lock(name).acquire();
    held.onLost(() -> System.out.print("lost "));
    FairLock busy = client.lock(name + "-busy");
    CompletableFuture<Void> locking = CompletableFuture.runAsync(() -> lockUntilOver(busy));
    for (int i = 0; i < 3; i++) {
      try {
        client.flight(name).get();
      } catch (OutcomeUnknownException e) {
        System.out.print("unknown ");
      }
    }
    isOver = true;
    locking.join();
    // This would wait for good if a grant or a release had gone missing with the answers.
    busy.acquire().close();
    System.out.println(held.isValid() ? "held" : "not held");
    held.close();
  }

  private static void lockUntilOver(FairLock lock) {
    while (!isOver) {
      try {
        lock.tryAcquireUninterruptibly(Deadline.FOREVER).get().close();
      } catch (OutcomeUnknownException e) {
        // Its answer may have been among those that were lost.
      }
    }
  }
}
