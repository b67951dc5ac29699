package boxoffice;

import java.nio.charset.StandardCharsets;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;

/** A path of the HTTP API, with its ids encoded. */
final class Route {
  private static final String PROCESS_ID = UUID.randomUUID().toString();
  private static final AtomicLong ISSUED_IDS = new AtomicLong();
  private static final String HEX = "0123456789ABCDEF";

  private final String path;

  private Route(String path) {
    this.path = path;
  }

  static Route of(String kind, String name) {
    return new Route("v1").then(kind, name);
  }

  Route then(String action) {
    return new Route(path + '/' + action);
  }

  Route then(String kind, String id) {
    return then(kind).then(encode(Check.name("a name or id", id)));
  }

  /** Ends in an id that no other call has, in any process. */
  Route thenNew(String kind) {
    return then(kind).then(PROCESS_ID + '-' + ISSUED_IDS.incrementAndGet());
  }

  @Override
  public String toString() {
    return path;
  }

  private static String encode(String id) {
    // URLs drop these two segments, so the service takes them behind a byte that UTF-8 lacks.
    StringBuilder encoded = new StringBuilder(id.equals(".") || id.equals("..") ? "%FF" : "");
    for (byte unit : id.getBytes(StandardCharsets.UTF_8)) {
      if (unit > 0 && (Character.isLetterOrDigit(unit) || "-._".indexOf(unit) >= 0)) {
        encoded.append((char) unit);
      } else {
        encoded.append('%').append(HEX.charAt(unit >> 4 & 15)).append(HEX.charAt(unit & 15));
      }
    }
    return encoded.toString();
  }
}
