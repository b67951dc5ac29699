package boxoffice;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.Okio;

/** Stands before the real node, notes each request, and spoils those that it is told to. */
final class Relay implements AutoCloseable {
  enum Fault {
    NONE,
    LOSE_REQUEST,
    LOSE_ANSWER,
    /** The node acts, and the caller gets a load balancer's page. */
    BAD_GATEWAY,
    /** The request waits for {@link #resume}. */
    STALL
  }

  private static final OkHttpClient HTTP =
      new OkHttpClient.Builder().readTimeout(Duration.ZERO).build();

  final String url;
  private final HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 512);
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final Queue<Fault> next = new ConcurrentLinkedQueue<>();
  private final Set<InetSocketAddress> connections = ConcurrentHashMap.newKeySet();
  private final Set<InetSocketAddress> dropped = ConcurrentHashMap.newKeySet();
  private final CountDownLatch resumed = new CountDownLatch(1);
  private volatile Fault usual = Fault.NONE;

  Relay() throws IOException {
    server.createContext("/", this::handle);
    server.setExecutor(Threads.POOL);
    server.start();
    url = "http://127.0.0.1:" + server.getAddress().getPort();
  }

  void once(Fault fault) {
    next.add(fault);
  }

  void always(Fault fault) {
    usual = fault;
  }

  /** Stalls whatever comes on the connections that it has seen so far, and serves new ones. */
  void dropConnectionsSilently() {
    dropped.addAll(connections);
  }

  void resume() {
    resumed.countDown();
  }

  /** The requests so far that have these words in their path or body. */
  List<String> saw(String words) {
    return requests.stream().filter(line -> line.contains(words)).collect(Collectors.toList());
  }

  @Override
  public void close() {
    server.stop(0);
    resume();
  }

  private void handle(HttpExchange exchange) throws IOException {
    try {
      byte[] body = Okio.buffer(Okio.source(exchange.getRequestBody())).readByteArray();
      Fault planned = next.poll();
      Fault fault = planned == null ? usual : planned;
      requests.add(exchange.getRequestURI() + " " + new String(body, UTF_8));
      connections.add(exchange.getRemoteAddress());
      if (fault == Fault.STALL || dropped.contains(exchange.getRemoteAddress())) {
        resumed.await();
      }
      if (fault != Fault.LOSE_REQUEST) {
        forward(exchange, body, fault);
      }
    } catch (InterruptedException e) {
      throw new IOException(e);
    } finally {
      exchange.close();
    }
  }

  private static void forward(HttpExchange exchange, byte[] body, Fault fault) throws IOException {
    Request request =
        new Request.Builder()
            .url(Serve.MAIN.url + exchange.getRequestURI())
            .method(exchange.getRequestMethod(), body.length == 0 ? null : RequestBody.create(body))
            .build();
    try (Response response = HTTP.newCall(request).execute()) {
      if (fault == Fault.BAD_GATEWAY) {
        answer(exchange, 502, "<html>Bad Gateway</html>".getBytes(UTF_8));
      } else if (fault != Fault.LOSE_ANSWER) {
        answer(exchange, response.code(), response.body().bytes());
      }
    }
  }

  private static void answer(HttpExchange exchange, int status, byte[] body) throws IOException {
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
  }
}
