package peers;

import static io.lettuce.core.ScriptOutputType.INTEGER;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import boxoffice.Boxoffice;
import boxoffice.Order;
import boxoffice.Outcome;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.redisson.Redisson;
import org.redisson.api.RFuture;
import org.redisson.api.RLock;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;
import peers.Operation.Done;
import redis.clients.jedis.ConnectionPoolConfig;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.params.SetParams;

/** Connects a job's implementation, and closes what it has opened. */
final class Peers implements AutoCloseable {
  private static final Duration LEASE = Duration.ofSeconds(10);
  private static final String AMOUNT = Long.toString(Job.AMOUNT);
  private static final String SUBJECT_LIMIT = Long.toString(Job.ORDERS_PER_SUBJECT);
  private static final long SETNX_PAUSE_MS = 3;
  private static final int LIMITERS_AT_ONCE = 500;

  /** Takes the lock of a name, which is held until the result is closed. */
  private interface Locks {
    AutoCloseable acquire(String name) throws Exception;
  }

  /** Runs the per-order script, and returns 1 if the order is charged. */
  private interface Script {
    long run(List<String> keys, List<String> order);
  }

  private final Job job;
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();

  Peers(Job job) {
    this.job = job;
  }

  /** A new client. */
  Operation connect() throws Exception {
    return switch (job.implementation()) {
      case "redisson" -> redissonLocks(redisson()::getLock);
      case "redisson-fair" -> redissonLocks(redisson()::getFairLock);
      case "redisson-fenced" -> redissonLocks(redisson()::getFencedLock);
      case "redisson-semaphore", "redisson-read-write" ->
          new Shares(job, counterFile(), Shares.ofRedisson(job, redisson()));
      case "redisson-rate" -> redissonRate();
      case "spring-spin" -> springLocks(RedisLockType.SPIN_LOCK);
      case "spring-pubsub" -> springLocks(RedisLockType.PUB_SUB_LOCK);
      case "jedis-script" -> jedisScript();
      case "lettuce-script" -> lettuceScript();
      case "jedis-setnx" -> setnxLocks();
      case "lettuce-script-async" -> lettuceScriptAsync();
      case "boxoffice-java" -> boxoffice("redis://" + job.redis());
      case "boxoffice-java-http" -> boxoffice("http://" + job.service());
      case "boxoffice-java-async" -> boxofficeAsync();
      case "boxoffice-spring" -> annotated(it -> it.onBoxoffice("redis://" + job.redis()));
      case "lock4j-redisson" -> annotated(it -> it.onLock4j(redisson()));
      default -> throw new IllegalArgumentException(job.implementation() + " is not a Java peer");
    };
  }

  private Operation locked(Locks locks) throws Exception {
    Section section =
        job.workload().kind().equals("lock-work")
            ? Section.work(counterFile(), job.workload().micros())
            : Section.getSet(jedis());
    return (caller, index) -> {
      String name = job.name(caller, index);
      try (var held = locks.acquire(name)) {
        Done done = Done.with(1);
        section.addOne(name);
        return done;
      }
    };
  }

  private Operation annotated(Function<Annotated, Annotated.Service> start) throws Exception {
    var application = new Annotated();
    Annotated.Service service = start.apply(application);
    opened.push(application);
    Section section = Section.getSet(jedis());
    return (caller, index) -> service.addOne(job.name(caller, index), section);
  }

  private Operation boxoffice(String url) throws Exception {
    var client = Boxoffice.create(url);
    opened.push(client);
    var workload = job.workload();
    switch (workload.kind()) {
      case "orders":
        return orders(client);
      case "shares":
        return new Shares(job, counterFile(), Shares.ofBoxoffice(job, client));
      case "rate":
        var period = Duration.ofMillis(workload.perMs());
        return (caller, index) -> {
          var rate = client.rate(job.name(caller, index), workload.rate(), period);
          return Done.with(rate.take(1).isAllowed() ? 1 : 0);
        };
      default:
        return locked(name -> client.lock(name).acquire());
    }
  }

  private Operation orders(Boxoffice client) {
    String name = job.name(0, 0);
    var campaign = client.campaign(name);
    return switch (job.workload().mix()) {
      case "deducts" -> (caller, index) -> charged(campaign.deduct(order(caller, index)));
      case "tags" -> (caller, index) -> charged(campaign.deduct(tagged(caller, index)));
      case "together" ->
          (caller, index) -> {
            Order order = order(caller, index);
            var both = client.together().deduct(name, order).deduct(name + "-bank", order);
            return Done.with(both.apply().isAccepted() ? Job.AMOUNT : 0);
          };
      default -> throw new IllegalArgumentException("Java has no mix " + job.workload().mix());
    };
  }

  private Order tagged(long caller, long index) {
    long draw = job.draw(caller, index);
    return order(caller, index)
        .tag("cinema", Long.toString(draw % 50))
        .tag("show", Long.toString(draw % 500))
        .tag("device", Long.toString(job.round() << 48 | caller << 32 | index));
  }

  private Operation.Async boxofficeAsync() {
    var client = Boxoffice.create("redis://" + job.redis());
    opened.push(client);
    var campaign = client.campaign(job.name(0, 0));
    return (caller, index) -> campaign.deductAsync(order(caller, index)).thenApply(Peers::charged);
  }

  private Order order(long caller, long index) {
    return Order.of(job.orderId(caller, index), Job.AMOUNT).subject(job.subject(caller, index));
  }

  private static Done charged(Outcome outcome) {
    return Done.with(outcome.isAccepted() ? Job.AMOUNT : 0);
  }

  private Operation setnxLocks() throws Exception {
    RedisClient redis = jedis();
    String unlock = redis.scriptLoad(source("unlock"));
    var unlessHeld = SetParams.setParams().nx().px(LEASE.toMillis());
    return locked(
        name -> {
          String owner = Long.toString(ThreadLocalRandom.current().nextLong());
          while (redis.set(name, owner, unlessHeld) == null) {
            Thread.sleep(SETNX_PAUSE_MS);
          }
          return () -> redis.evalsha(unlock, List.of(name), List.of(owner));
        });
  }

  private Operation redissonLocks(Function<String, RLock> locks) throws Exception {
    return locked(
        name -> {
          RLock lock = locks.apply(name);
          // A fixed lease spares it the watchdog.
          lock.lock(LEASE.toMillis(), TimeUnit.MILLISECONDS);
          return lock::unlock;
        });
  }

  /** Its limiters must be set up before use, which is kept out of the measurement. */
  private Operation redissonRate() {
    var client = redisson();
    var period = Duration.ofMillis(job.workload().perMs());
    var setUps = new ArrayList<RFuture<Boolean>>();
    for (long number = 0; job.firstCaller() == 0 && number < job.names(); number++) {
      var limiter = client.getRateLimiter(job.prefix() + number);
      setUps.add(limiter.trySetRateAsync(RateType.OVERALL, job.workload().rate(), period));
      if (setUps.size() == LIMITERS_AT_ONCE || number == job.names() - 1) {
        setUps.forEach(setUp -> setUp.toCompletableFuture().join());
        setUps.clear();
      }
    }
    return (caller, index) ->
        Done.with(client.getRateLimiter(job.name(caller, index)).tryAcquire() ? 1 : 0);
  }

  private Operation springLocks(RedisLockType type) throws Exception {
    var connections = new LettuceConnectionFactory(job.host(), job.port());
    connections.setEagerInitialization(true);
    connections.start();
    opened.push(connections::destroy);
    var registry = new RedisLockRegistry(connections, "spring", LEASE);
    registry.setRedisLockType(type);
    // The same kind as its own, which would reject the last messages noisily as it shuts down.
    registry.setExecutor(Main.THREADS);
    opened.push(registry::destroy);
    return locked(
        name -> {
          var lock = registry.obtain(name);
          lock.lock();
          return lock::unlock;
        });
  }

  private Operation jedisScript() throws Exception {
    RedisClient redis = jedis();
    String script = redis.scriptLoad(source("deduct"));
    return perOrder((keys, order) -> (Long) redis.evalsha(script, keys, order));
  }

  /** All threads share one connection, which pipelines their calls. */
  private Operation lettuceScript() throws Exception {
    var client = io.lettuce.core.RedisClient.create("redis://" + job.redis());
    opened.push(client);
    var redis = client.connect().sync();
    String script = redis.scriptLoad(source("deduct"));
    return perOrder(
        (keys, order) ->
            redis.<Long>evalsha(
                script, INTEGER, keys.toArray(String[]::new), order.toArray(String[]::new)));
  }

  private Operation.Async lettuceScriptAsync() throws Exception {
    var client = io.lettuce.core.RedisClient.create("redis://" + job.redis());
    opened.push(client);
    var redis = client.connect().async();
    String script = redis.scriptLoad(source("deduct")).get();
    String[] keys = scriptKeys().toArray(String[]::new);
    return (caller, index) ->
        redis
            .<Long>evalsha(script, INTEGER, keys, scriptOrder(caller, index).toArray(String[]::new))
            .thenApply(charged -> Done.with(charged * Job.AMOUNT));
  }

  private static String source(String script) throws IOException {
    byte[] source = Peers.class.getResourceAsStream("/" + script + ".lua").readAllBytes();
    return new String(source, StandardCharsets.UTF_8);
  }

  private Operation perOrder(Script script) {
    var keys = scriptKeys();
    return (caller, index) -> Done.with(script.run(keys, scriptOrder(caller, index)) * Job.AMOUNT);
  }

  private List<String> scriptKeys() {
    String name = job.name(0, 0);
    return List.of(name + ":orders", name + ":journal", name + ":balance", name + ":subjects");
  }

  private List<String> scriptOrder(long caller, long index) {
    return List.of(job.orderId(caller, index), job.subject(caller, index), AMOUNT, SUBJECT_LIMIT);
  }

  private RedissonClient redisson() {
    // Zero sizes its thread pools by the machine's cores.
    var config = new Config().setNettyThreads(0).setThreads(0).setUseScriptCache(true);
    config
        .useSingleServer()
        .setAddress("redis://" + job.redis())
        .setConnectionMinimumIdleSize(job.callersPerClient());
    RedissonClient client = Redisson.create(config);
    opened.push(() -> client.shutdown(0, 1, TimeUnit.SECONDS));
    return client;
  }

  /** With an open connection for every caller. */
  private RedisClient jedis() throws Exception {
    var pool = new ConnectionPoolConfig();
    pool.setMaxTotal(job.callersPerClient());
    pool.setMaxIdle(job.callersPerClient());
    var redis = RedisClient.builder().hostAndPort(job.host(), job.port()).poolConfig(pool).build();
    opened.push(redis);
    redis.getPool().addObjects(job.callersPerClient());
    return redis;
  }

  private FileChannel counterFile() throws IOException {
    var file = FileChannel.open(Path.of(job.counterFile()), READ, WRITE);
    opened.push(file);
    return file;
  }

  @Override
  public void close() throws Exception {
    for (AutoCloseable resource : opened) {
      resource.close();
    }
  }
}
