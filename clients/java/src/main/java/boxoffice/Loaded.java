package boxoffice;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;

/** What a flight's loader returns: a value of at most 16 MiB, and how long it lives. */
public final class Loaded {
  private final Body body;

  private Loaded(byte[] value, Duration life) {
    String encoded = Base64.getEncoder().encodeToString(value);
    body = Body.EMPTY.with("value_base64", encoded).with("ttl_ms", life);
  }

  /** Text, stored as UTF-8. With a life of zero, it goes only to the callers who are waiting. */
  public static Loaded of(String text, Duration life) {
    Check.utf8Length("the value", text);
    return new Loaded(text.getBytes(StandardCharsets.UTF_8), life);
  }

  /** Bytes, stored as they are. */
  public static Loaded of(byte[] bytes, Duration life) {
    return new Loaded(bytes, life);
  }

  Body body() {
    return body;
  }
}
