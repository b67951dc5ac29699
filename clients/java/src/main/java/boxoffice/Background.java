package boxoffice;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The client's own threads. They are daemons and end when idle, so nothing has to stop them. */
final class Background {
  private static final long IDLE_SECONDS = 10;

  /** Each task serves a caller's thread or a held lease, which is what bounds them. */
  static final ExecutorService WORKERS =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          IDLE_SECONDS,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          Background::daemon);

  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, Background::daemon);

  static {
    TIMER.setRemoveOnCancelPolicy(true);
    TIMER.setKeepAliveTime(IDLE_SECONDS, TimeUnit.SECONDS);
    TIMER.allowCoreThreadTimeOut(true);
  }

  private Background() {}

  /** Runs a task on a worker, so that one which blocks delays no other. */
  static Future<?> at(Deadline moment, Runnable task) {
    return TIMER.schedule(() -> WORKERS.execute(task), moment.nanosLeft(), TimeUnit.NANOSECONDS);
  }

  /** Waits for another thread's work, and says whether it ended in time, well or badly. */
  static boolean await(CompletableFuture<?> work, Deadline deadline) throws InterruptedException {
    try {
      work.get(deadline.nanosLeft(), TimeUnit.NANOSECONDS);
      return true;
    } catch (ExecutionException e) {
      return true;
    } catch (TimeoutException e) {
      return false;
    }
  }

  /** Waits for another thread's result, or throws what that thread threw. */
  static <T> T result(CompletableFuture<T> work) throws InterruptedException {
    try {
      return work.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error) {
        throw (Error) e.getCause();
      }
      throw (RuntimeException) e.getCause();
    }
  }

  private static Thread daemon(Runnable task) {
    Thread thread = new Thread(task, "boxoffice");
    thread.setDaemon(true);
    return thread;
  }
}
