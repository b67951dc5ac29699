package boxoffice;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/**
 * The client. Make one for the whole process and share it, since its callers share calls.
 *
 * <pre>{@code
 * Boxoffice boxoffice = Boxoffice.create("http://127.0.0.1:7420");
 * Outcome outcome = boxoffice.campaign("friday").deduct(Order.of("A1001", 1500).subject("alice"));
 * }</pre>
 *
 * <p>The handles that it gives out are cheap and immutable: keep them, or make one for each call.
 */
public final class Boxoffice implements AutoCloseable {
  private final Transport transport;
  private final Batcher batcher;
  private final Turns turns;

  private Boxoffice(Builder builder) {
    transport = new Transport(new Nodes(builder.urls, builder.token), builder.timeout);
    batcher = new Batcher(transport);
    turns = new Turns(transport);
  }

  /** A client with the default options. See {@link #builder}. */
  public static Boxoffice create(String... urls) {
    return builder(urls).build();
  }

  /**
   * Starts on a client. It uses one node, chosen at random, until that fails, and then the next.
   *
   * @param urls the nodes of one deployment, or a load balancer in front of them
   */
  public static Builder builder(String... urls) {
    return new Builder(urls);
  }

  /** The campaign of this name, which an operator has created. */
  public Campaign campaign(String name) {
    return new Campaign(transport, batcher, Check.name("campaign name", name));
  }

  /** The lock of this name. */
  public FairLock lock(String name) {
    return new FairLock(turns, Check.name("lock name", name));
  }

  /** The flight of this key. */
  public Flight flight(String key) {
    return new Flight(transport, Route.of("flights", key), Body.EMPTY);
  }

  /** The gate of this name, which admits one caller and then stays shut for {@code period}. */
  public Gate gate(String name, Duration period) {
    return new Gate(transport, Route.of("gates", name), Body.EMPTY.with("period_ms", period));
  }

  /** The counter of this name. */
  public Counter counter(String name) {
    return new Counter(transport, Route.of("counters", name), Body.EMPTY);
  }

  /** The rate of this name, which allows {@code permits} in each span of {@code per}. */
  public Rate rate(String name, long permits, Duration per) {
    Body quota = Body.EMPTY.with("rate", permits).with("per_ms", per);
    return new Rate(transport, Route.of("rates", name), quota);
  }

  /**
   * Closes the idle connections. New calls, and those that wait for a lock or a flight, fail with
   * {@link IllegalStateException}. Other calls finish, and held locks stay valid until released.
   */
  @Override
  public void close() {
    transport.close();
  }

  /** The options of a client. A builder is for one thread. */
  public static final class Builder {
    private static final Duration LONGEST_TIMEOUT = Duration.ofHours(1);

    private final List<String> urls;
    private String token;
    private Duration timeout = Duration.ofSeconds(10);

    private Builder(String... urls) {
      this.urls = Arrays.asList(urls.clone());
    }

    /** Sets the bearer token, for nodes that run with {@code --tokens}. Null sends none. */
    public Builder token(String secret) {
      if (secret != null && !secret.matches("\\p{Graph}+")) {
        throw new IllegalArgumentException("a token is printable ASCII, with no space or newline");
      }
      token = secret;
      return this;
    }

    /**
     * Sets how long a call may take with all its retries, not counting a wait for a lock or a
     * flight. It is 10 seconds by default, and at most an hour.
     */
    public Builder timeout(Duration limit) {
      timeout = Check.within("timeout", limit, Duration.ofMillis(1), LONGEST_TIMEOUT);
      return this;
    }

    /** Makes the client. It connects on its first call. */
    public Boxoffice build() {
      return new Boxoffice(this);
    }
  }
}
