package boxoffice;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;

/** A real {@code boxoffice serve} process, and an operator who calls it without the client. */
final class Serve implements AutoCloseable {
  static final Path REPOSITORY = Paths.get("../..");

  private static final String BINARY =
      System.getProperty("boxoffice.binary", REPOSITORY + "/target/debug/boxoffice");
  private static final OkHttpClient HTTP = new OkHttpClient();
  private static final Path STORE = newStore();

  /** The node that owns the Redis of all the tests. */
  static final Serve MAIN = new Serve("--data-dir", STORE.toString());

  final String url;
  private final Process process;

  private Serve(String... options) {
    List<String> command = new ArrayList<>(Arrays.asList(options));
    command.addAll(0, Arrays.asList(BINARY, "serve", "--listen", "127.0.0.1:0", "--log", "off"));
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().keySet().removeIf(name -> name.matches("BOXOFFICE_(?!REDIS_SERVER).*"));
    try {
      process = builder.start();
      Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
      String line =
          new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8)).readLine();
      assertNotNull(line, "serve ended without a word");
      assertTrue(line.startsWith("listening on "), line);
      url = line.substring(line.indexOf("http"));
    } catch (IOException e) {
      throw new UncheckedIOException("build the binary first, or run scripts/test", e);
    }
  }

  /** Starts another node on the same Redis. */
  static Serve another(String... options) throws IOException {
    List<String> all = new ArrayList<>(Arrays.asList(options));
    Path socket = STORE.resolve("redis.sock").toRealPath();
    all.add("--redis=redis+unix://" + socket.toUri().getRawPath());
    return new Serve(all.toArray(new String[0]));
  }

  /** Sends a request that must succeed, to a path under {@code /v1}. */
  static JsonObject operate(String method, String body, String... segments) throws IOException {
    HttpUrl.Builder url = HttpUrl.get(MAIN.url + "/v1").newBuilder();
    Arrays.stream(segments).forEach(url::addPathSegment);
    RequestBody content = body == null ? null : RequestBody.create(body.getBytes(UTF_8));
    Request request = new Request.Builder().url(url.build()).method(method, content).build();
    try (Response response = HTTP.newCall(request).execute()) {
      String text = response.body().string();
      assertTrue(response.isSuccessful(), text);
      return JsonParser.parseString(text).getAsJsonObject();
    }
  }

  static void createCampaign(String name, long budget) throws IOException {
    operate("PUT", "{\"limits\":{\"total\":{\"amount\":" + budget + "}}}", "campaigns", name);
  }

  /** Waits until this many turns stand behind a lock's holder. */
  static void awaitQueue(String lock, int turns) throws Exception {
    Threads.eventually(
        () -> operate("GET", null, "locks", lock).get("waiting").getAsInt() == turns);
  }

  void kill() {
    process.destroyForcibly();
  }

  @Override
  public void close() {
    kill();
  }

  private static Path newStore() {
    try {
      return Files.createTempDirectory(Paths.get("target").toAbsolutePath(), "store");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
