package boxoffice;

import java.io.IOException;
import java.time.Duration;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** What each test starts with: a name of its own, a client, and another behind a relay. */
abstract class Fixture {
  static final Duration LONG = Duration.ofMinutes(10);

  /** No test should meet this timeout, however busy the machine is. */
  private static final Duration PATIENT = Duration.ofSeconds(90);

  final String name = UUID.randomUUID().toString();
  final Boxoffice direct = connect(Serve.MAIN.url);
  Relay relay;
  Boxoffice relayed;

  static Boxoffice connect(String... urls) {
    return Boxoffice.builder(urls).timeout(PATIENT).build();
  }

  @BeforeEach
  void startRelay() throws IOException {
    relay = new Relay();
    relayed = connect(relay.url);
  }

  @AfterEach
  void closeAll() {
    direct.close();
    relayed.close();
    relay.close();
  }
}
