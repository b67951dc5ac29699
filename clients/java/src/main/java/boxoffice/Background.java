package boxoffice;

import java.lang.reflect.Field;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.logging.Logger;

/**
 * The client's own threads. They are daemons and end when idle, so nothing has to stop them. None
 * inherits the thread-locals of the caller who happened to start it.
 */
final class Background {
  static final Logger LOG = Logger.getLogger("boxoffice");

  static final long IDLE_SECONDS = 2;

  /** Each task serves a caller's thread or a held lease, which is what bounds them. */
  static final Executor WORKERS =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          IDLE_SECONDS,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          Background::daemon);

  /** For long waits on a socket: virtual threads, where the JVM has them. */
  static final Executor WAITERS = virtualThreadsOr(WORKERS);

  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, Background::daemon);

  static {
    TIMER.setRemoveOnCancelPolicy(true);
    TIMER.setKeepAliveTime(IDLE_SECONDS, TimeUnit.SECONDS);
    TIMER.allowCoreThreadTimeOut(true);
  }

  private Background() {}

  /** A pool whose tasks queue once it has this many threads. */
  static Executor pool(int most) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            most,
            most,
            IDLE_SECONDS,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            Background::daemon);
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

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

  static boolean isVirtual(Thread thread) {
    return thread.getClass().getName().equals("java.lang.VirtualThread");
  }

  static Thread daemon(Runnable task) {
    return daemon(task, "boxoffice", 0);
  }

  /** A thread that has nothing of its maker's context. A stack of zero is the JVM's default. */
  static Thread daemon(Runnable task, String name, long stackBytes) {
    Thread thread;
    try {
      thread = withoutThreadLocals(task, name, stackBytes);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("this JVM cannot make a thread that inherits nothing", e);
    }
    thread.setDaemon(true);
    thread.setContextClassLoader(Background.class.getClassLoader());
    return thread;
  }

  private static Thread withoutThreadLocals(Runnable task, String name, long stackBytes)
      throws ReflectiveOperationException {
    try {
      return Thread.class
          .getConstructor(
              ThreadGroup.class, Runnable.class, String.class, long.class, boolean.class)
          .newInstance(null, task, name, stackBytes, false);
    } catch (NoSuchMethodException onJava8) {
      Thread thread = new Thread(null, task, name, stackBytes);
      Field inherited = Thread.class.getDeclaredField("inheritableThreadLocals");
      inherited.setAccessible(true);
      inherited.set(thread, null);
      return thread;
    }
  }

  private static Executor virtualThreadsOr(Executor otherwise) {
    try {
      return (ExecutorService)
          Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    } catch (ReflectiveOperationException beforeJava21) {
      return otherwise;
    }
  }
}
