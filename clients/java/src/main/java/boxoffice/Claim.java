package boxoffice;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/**
 * One caller's pursuit of a flight's value: claim, and then either get it, or load and publish it.
 *
 * <p>A worker does this, so that a caller who leaves fails nobody else. The loader has a second
 * worker, so that one which hangs does not keep its caller from a successor's value.
 */
final class Claim {
  /** Lets a healthier process have the next attempt. */
  private static final Duration STAND_BACK = Duration.ofMillis(200);

  private static final int MESSAGE_CHARS = 2_048;

  private final Transport transport;
  private final Route route;
  private final Body options;
  private final Callable<Loaded> loader;
  private final Deadline deadline;

  /** It is null if the caller has left. */
  private final CompletableFuture<Flight.Value> value = new CompletableFuture<>();

  private Throwable lastFailure;

  Claim(Transport transport, Route route, Body options, Callable<Loaded> loader, Deadline until) {
    this.transport = transport;
    this.route = route;
    this.options = options;
    this.loader = Objects.requireNonNull(loader, "loader");
    deadline = until;
  }

  Optional<Flight.Value> await() throws InterruptedException {
    transport.checkOpen();
    Background.WORKERS.execute(this::pursue);
    try {
      Background.await(value, deadline);
    } finally {
      value.complete(null);
    }
    return Optional.ofNullable(Background.result(value));
  }

  private void pursue() {
    try {
      while (!value.isDone() && !deadline.hasPassed()) {
        Reply reply = transport.await(route, options, deadline, Transport.LONGEST_SPELL);
        if (reply.is("load_failed")) {
          throw new LoadFailedException(reply.text("detail"), lastFailure);
        } else if (reply.done().status() == Reply.CREATED) {
          lead(reply);
        } else if (reply.status() != Reply.ASK_AGAIN) {
          value.complete(new Flight.Value(reply));
        }
      }
    } catch (RuntimeException | Error e) {
      value.completeExceptionally(e);
    }
  }

  private void lead(Reply lead) {
    if (lead.has("current")) {
      value.complete(new Flight.Value(lead.object("current")));
    }
    Body attempt = Body.EMPTY.with("generation", lead.number("generation"));
    Lease lease = Lease.keep(transport, route, attempt, Deadline.now(), lead.millis("valid_ms"));
    try {
      Loaded loaded = load(lease);
      if (loaded != null) {
        publish(loaded.body().with("generation", lead.number("generation")));
      }
    } catch (ExecutionException e) {
      fail(attempt, lease, e.getCause());
    } catch (InterruptedException | RuntimeException e) {
      fail(attempt, lease, e);
    } finally {
      lease.stop();
    }
  }

  /** Gives null if the lead is lost first. */
  private Loaded load(Lease lease) throws ExecutionException, InterruptedException {
    Future<Loaded> loading =
        Background.WORKERS.submit(
            () -> Objects.requireNonNull(loader.call(), "the loader returned null"));
    lease.lost().thenRun(() -> loading.cancel(true));
    try {
      return loading.get();
    } catch (CancellationException e) {
      return null;
    }
  }

  private void fail(Body attempt, Lease lease, Throwable failure) {
    lastFailure = failure;
    String message = failure.toString();
    message = message.substring(0, Math.min(message.length(), MESSAGE_CHARS));
    transport.tend(route.then("fail"), attempt.with("message", message), lease.validUntil());
    lease.stop();
    Deadline.after(STAND_BACK).sleep();
  }

  private void publish(Body result) {
    Reply reply = transport.tend(route.then("publish"), result, Deadline.after(Deadline.FOREVER));
    if (reply.doneOrRefused().isDone()) {
      value.complete(new Flight.Value(reply));
    }
  }
}
