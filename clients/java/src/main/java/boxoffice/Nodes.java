package boxoffice;

import com.google.gson.JsonElement;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import okhttp3.Call;
import okhttp3.ConnectionPool;
import okhttp3.HttpUrl;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.BufferedSink;

/** The only code that speaks HTTP. It sends a request once, and moves on from a node that fails. */
final class Nodes {
  private static final MediaType JSON = MediaType.get("application/json");
  private static final int IDLE_CONNECTIONS = 256;

  /** Less than the time after which a node, or the usual load balancer, closes a connection. */
  private static final long IDLE_SECONDS = 50;

  /** An address that drops packets would otherwise take all of a call that cannot be resent. */
  private static final Duration CONNECT_TIME = Duration.ofSeconds(2);

  private final List<HttpUrl> urls = new ArrayList<>();
  private final String token;
  private final AtomicInteger current;
  private final Set<Call> waits = ConcurrentHashMap.newKeySet();
  private final OkHttpClient http =
      new OkHttpClient.Builder()
          .connectionPool(new ConnectionPool(IDLE_CONNECTIONS, IDLE_SECONDS, TimeUnit.SECONDS))
          .connectTimeout(CONNECT_TIME)
          .readTimeout(Duration.ZERO)
          .writeTimeout(Duration.ZERO)
          .followRedirects(false)
          .build();
  private volatile boolean closed;

  Nodes(List<String> addresses, String token) {
    if (addresses.isEmpty()) {
      throw new IllegalArgumentException("give the URL of at least one node");
    }
    for (String address : addresses) {
      urls.add(parse(address));
    }
    this.token = token;
    current = new AtomicInteger(ThreadLocalRandom.current().nextInt(urls.size()));
  }

  int count() {
    return urls.size();
  }

  boolean isClosed() {
    return closed;
  }

  /** Sends a request that a node answers at once. A GET has a null body. */
  Reply send(String method, Route route, Body body, Deadline deadline) {
    return exchange(method, route, body, deadline, false);
  }

  /** Sends a request that a node holds until something happens. Closing the client ends it. */
  Reply sendAndWait(Route route, Body body, Deadline deadline) {
    return exchange("PUT", route, body, deadline, true);
  }

  void close() {
    closed = true;
    waits.forEach(Call::cancel);
    http.connectionPool().evictAll();
  }

  private Reply exchange(String method, Route route, Body body, Deadline deadline, boolean isWait) {
    int node = current.get();
    HttpUrl url = urls.get(node);
    Payload payload = body == null ? null : new Payload(body);
    Call call = http.newCall(request(url, method, route, payload));
    call.timeout().timeout(Math.max(1, deadline.nanosLeft()), TimeUnit.NANOSECONDS);
    if (isWait && waits.add(call) && closed) {
      call.cancel();
    }
    // An interrupted thread must still be able to release its lock, or cancel its order.
    boolean interrupted = Thread.interrupted();
    Reply reply;
    try (Response response = call.execute()) {
      reply = read(url, response);
    } catch (IOException e) {
      // The other connections to a node that has died are dead too.
      http.connectionPool().evictAll();
      boolean wasSent = payload != null && payload.wasSent;
      reply = Reply.missing(wasSent, "no answer from " + url + ": " + e, e);
    } finally {
      waits.remove(call);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    if (reply.isPassing()) {
      current.compareAndSet(node, (node + 1) % urls.size());
    }
    return reply;
  }

  private Request request(HttpUrl node, String method, Route route, Payload payload) {
    Request.Builder request =
        new Request.Builder()
            .url(node.newBuilder().addEncodedPathSegments(route.toString()).build())
            .method(method, payload);
    if (token != null) {
      request.header("Authorization", "Bearer " + token);
    }
    return request.build();
  }

  private static Reply read(HttpUrl node, Response response) throws IOException {
    String text = new String(response.body().bytes(), StandardCharsets.UTF_8);
    JsonParseException malformed = null;
    try {
      JsonElement json = JsonParser.parseString(text);
      if (json.isJsonObject()) {
        Reply reply = new Reply(response.code(), json.getAsJsonObject());
        if (reply.isDone() || reply.has("code") && reply.has("detail")) {
          return reply;
        }
      }
    } catch (JsonParseException e) {
      malformed = e;
    }
    // A proxy's own page says nothing of what became of the request.
    String detail = node + " answered " + response.code() + ", but not as boxoffice does";
    return Reply.missing(true, detail, malformed);
  }

  /** The messages leave the URL out, in case it holds a password. */
  private static HttpUrl parse(String address) {
    HttpUrl url = HttpUrl.parse(address);
    if (url == null || url.query() != null || url.fragment() != null) {
      throw new IllegalArgumentException("a node's URL looks like http://127.0.0.1:7420");
    }
    if (!url.username().isEmpty() || !url.password().isEmpty()) {
      throw new IllegalArgumentException("a node's URL takes no user or password: set a token");
    }
    return url;
  }

  /** A body that OkHttp never resends by itself. A node acts only once it has the whole body. */
  private static final class Payload extends RequestBody {
    private final byte[] bytes;
    private boolean wasSent;

    Payload(Body body) {
      bytes = body.toString().getBytes(StandardCharsets.UTF_8);
    }

    @Override
    public MediaType contentType() {
      return JSON;
    }

    @Override
    public long contentLength() {
      return bytes.length;
    }

    @Override
    public boolean isOneShot() {
      return true;
    }

    @Override
    public void writeTo(BufferedSink sink) throws IOException {
      wasSent = true;
      sink.write(bytes);
    }
  }
}
