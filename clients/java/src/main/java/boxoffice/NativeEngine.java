package boxoffice;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.logging.Level;

/**
 * Runs the Rust library in this process. A caller submits a request and parks in Java, so that
 * interrupts and virtual threads work. One daemon thread, the taker, runs the library and hands out
 * its answers.
 */
final class NativeEngine implements Engine {
  private static final String[] NO_IDS = {};
  private static final long NO_TARGET = 0;

  /** What Rust gives its own threads, whatever {@code -Xss} says. */
  private static final long TAKER_STACK_BYTES = 2 << 20;

  private final Map<Long, Pending<?>> pending = new ConcurrentHashMap<>();
  private final AtomicLong lastNumber = new AtomicLong(Frames.CONNECT);
  private final AtomicBoolean closed = new AtomicBoolean();
  private final AtomicBoolean isClosing = new AtomicBoolean();
  private final Callbacks logLines = new Callbacks();
  private final long session;
  private final String url;

  /** Connects to {@code url}, or without one to a private server. */
  NativeEngine(String url, Body options) {
    NativeLibrary.load();
    Pending<Reply> connected = new Pending<>(Frames.CONNECT, false, Function.identity());
    pending.put(connected.number, connected);
    session = Native.open(options.with("url", url).toBytes());
    if (session == 0) {
      throw new NotAppliedException("overloaded", "the system has no thread or file left", null);
    }
    boolean hasTaker = false;
    try {
      Background.daemon(this::takeAnswers, "boxoffice-redis", TAKER_STACK_BYTES).start();
      hasTaker = true;
      this.url = connected.join().done().optionalText("url").orElse(url);
    } catch (RuntimeException | Error e) {
      askToClose();
      if (!hasTaker) {
        takeAnswers();
      }
      throw e;
    }
  }

  @Override
  public Reply call(Call call) {
    return start(call).join();
  }

  @Override
  public CompletableFuture<Reply> start(Call call) {
    return submit(expect(false), NO_TARGET, call.route.call, call.ids, call.body);
  }

  @Override
  public CompletableFuture<Reply> startWait(Call call, Patience patience) {
    Body request = call.body.with("wait_ms", patience.ends.left());
    return submit(expect(true), NO_TARGET, call.route.call, call.ids, request);
  }

  @Override
  public Reply tend(Call call, Deadline leaseEnds) {
    return call(call);
  }

  @Override
  public CompletableFuture<Grant> acquire(LockTerms terms, Patience patience) {
    Body request = terms.request.with("label", terms.thread);
    Body hold =
        patience.isEndless
            ? terms.options.with("request", request).with("forever", true)
            : terms.options.with("request", request.with("wait_ms", patience.ends.left()));
    long number = lastNumber.incrementAndGet();
    Function<Reply, Grant> read =
        reply -> reply.isDone() ? new Held(reply, number) : new Grant(reply);
    String[] ids = {terms.name};
    return submit(new Pending<>(number, true, read), NO_TARGET, "hold_lock", ids, hold);
  }

  @Override
  public Reply health() {
    return call(Route.HEALTH.on());
  }

  @Override
  public String url() {
    return url;
  }

  @Override
  public boolean isClosed() {
    return closed.get();
  }

  @Override
  public void close() {
    closed.set(true);
    if (!isClosing.getAndSet(true)) {
      try {
        pending.values().forEach(Pending::endIfWait);
        askToClose().join();
      } catch (OutOfMemoryError e) {
        // Until Rust has been told, it renews the locks. So another try must get through.
        isClosing.set(false);
        throw e;
      }
    }
  }

  private Pending<Reply> askToClose() {
    return submit(expect(false), Frames.CONNECT, "close_client", NO_IDS, Body.EMPTY);
  }

  private Pending<Reply> expect(boolean isWait) {
    return new Pending<>(lastNumber.incrementAndGet(), isWait, Function.identity());
  }

  private <T> Pending<T> submit(
      Pending<T> answer, long target, String call, String[] ids, Body body) {
    final byte[] frame = Frames.request(answer.number, target, call, ids, body);
    answer.call = call;
    answer.target = target;
    pending.put(answer.number, answer);
    int submission = Native.submit(session, frame);
    if (submission != Native.QUEUED) {
      pending.remove(answer.number);
      answer.settle(submission == Native.FULL ? Reply.OVERLOADED : Reply.CLOSED);
    } else if (answer.isWait && closed.get()) {
      // Closing may have missed this wait, or have told Rust to forget it before Rust had it.
      answer.endIfWait();
      answer.forgetUnlessAnswered();
    }
    return answer;
  }

  private void takeAnswers() {
    boolean isOpen = true;
    while (isOpen) {
      try {
        byte[] batch = Native.take(session);
        isOpen = batch != null;
        if (isOpen) {
          Frames.readAnswers(batch, this::deliver);
        }
      } catch (OutOfMemoryError e) {
        abandonCalls(e);
      }
    }
    closed.set(true);
    pending.values().forEach(unanswered -> unanswered.settle(Reply.CLOSED));
    pending.clear();
  }

  /** Some answers are gone, and whose they were is not known. Nobody must wait for them. */
  private void abandonCalls(Throwable cause) {
    try {
      Reply unknown = Reply.missing(true, "the heap had no room for the answer", cause);
      pending.values().forEach(call -> call.abandon(unknown));
    } catch (OutOfMemoryError again) {
      Deadline.after(Lease.SHORTEST_INTERVAL).sleep();
      abandonCalls(again);
    }
  }

  private void deliver(long number, int status, String code, byte[] body) {
    if (number == Frames.LOG) {
      Level level = code.equals("INFO") ? Level.INFO : Level.WARNING;
      logLines.execute(() -> Background.LOG.log(level, new String(body, UTF_8)));
      return;
    }
    Pending<?> answer = pending.get(number);
    if (answer != null) {
      answer.settle(new Reply(status, code, body));
      pending.remove(number);
    }
  }

  /** A request that Rust has not answered. */
  private final class Pending<T> extends CompletableFuture<T> {
    private final long number;
    private final boolean isWait;
    private final Function<Reply, T> read;
    private volatile boolean wasDropped;
    private String call = "connect";
    private long target;

    Pending(long number, boolean isWait, Function<Reply, T> read) {
      this.number = number;
      this.isWait = isWait;
      this.read = read;
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
      if (!isDone() && super.cancel(mayInterrupt)) {
        forget();
      }
      return isCancelled();
    }

    boolean settle(Reply reply) {
      return complete(read.apply(reply));
    }

    /** A release must still happen, and a watch may end only if its lock has been lost. */
    void abandon(Reply unknown) {
      boolean isWatch = call.equals("watch_guard");
      if (call.equals("release_guard") || isWatch && !Native.isValid(session, target)) {
        settle(unknown);
        pending.remove(number);
      } else if (!isWatch) {
        drop(unknown);
      }
    }

    void endIfWait() {
      if (isWait) {
        drop(Reply.CLOSED);
      }
    }

    void drop(Reply instead) {
      if (settle(instead)) {
        wasDropped = true;
        forget();
      }
    }

    void forgetUnlessAnswered() {
      if (wasDropped) {
        forget();
      }
    }

    /** Rust drops the call, or the lock if it has been granted meanwhile. */
    private void forget() {
      pending.remove(number);
      Native.submit(session, Frames.request(number, number, "forget", NO_IDS, Body.EMPTY));
    }
  }

  /** A lock that Rust holds and renews. */
  private final class Held extends Grant {
    private final long guard;
    private volatile Pending<Reply> loss;

    Held(Reply reply, long guard) {
      super(reply);
      this.guard = guard;
    }

    @Override
    boolean isValid() {
      return Native.isValid(session, guard);
    }

    @Override
    void watch(Runnable whenLost) {
      loss = expect(false);
      submit(loss, guard, "watch_guard", NO_IDS, Body.EMPTY).thenRun(whenLost);
    }

    @Override
    boolean release() {
      Reply released = submit(expect(false), guard, "release_guard", NO_IDS, Body.EMPTY).join();
      if (loss != null) {
        pending.remove(loss.number);
      }
      // A closed client lasts as long as any of its locks does.
      return released != Reply.CLOSED && !released.is("lock_lost");
    }
  }
}
