package peers;

import static io.lettuce.core.ScriptOutputType.INTEGER;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import boxoffice.Boxoffice;
import boxoffice.Order;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.redisson.Redisson;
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

/** Connects a job's implementation, and closes what it has opened. */
final class Peers implements AutoCloseable {
  private static final Duration LEASE = Duration.ofSeconds(10);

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
      case "redisson-rate" -> redissonRate();
      case "spring-spin" -> springLocks(RedisLockType.SPIN_LOCK);
      case "spring-pubsub" -> springLocks(RedisLockType.PUB_SUB_LOCK);
      case "jedis-script" -> jedisScript();
      case "lettuce-script" -> lettuceScript();
      case "boxoffice-java" -> boxoffice();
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

  private Operation boxoffice() throws Exception {
    var client = Boxoffice.create("http://" + job.service());
    opened.push(client);
    if (!job.workload().kind().equals("orders")) {
      return locked(name -> client.lock(name).acquire());
    }
    var campaign = client.campaign(job.name(0, 0));
    return (caller, index) -> {
      var order = Order.of(job.orderId(caller, index), Job.AMOUNT);
      var outcome = campaign.deduct(order.subject(job.subject(caller, index)));
      return Done.with(outcome.isAccepted() ? Job.AMOUNT : 0);
    };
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

  private Operation redissonRate() {
    var limiter = redisson().getRateLimiter(job.name(0, 0));
    var period = Duration.ofMillis(job.workload().perMs());
    limiter.trySetRate(RateType.OVERALL, job.workload().rate(), period);
    return (caller, index) -> Done.with(limiter.tryAcquire() ? 1 : 0);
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
    String script = redis.scriptLoad(deductSource());
    return perOrder((keys, order) -> (Long) redis.evalsha(script, keys, order));
  }

  /** All threads share one connection, which pipelines their calls. */
  private Operation lettuceScript() throws Exception {
    var client = io.lettuce.core.RedisClient.create("redis://" + job.redis());
    opened.push(client);
    var redis = client.connect().sync();
    String script = redis.scriptLoad(deductSource());
    return perOrder(
        (keys, order) ->
            redis.<Long>evalsha(
                script, INTEGER, keys.toArray(String[]::new), order.toArray(String[]::new)));
  }

  private static String deductSource() throws IOException {
    byte[] source = Peers.class.getResourceAsStream("/deduct.lua").readAllBytes();
    return new String(source, StandardCharsets.UTF_8);
  }

  private Operation perOrder(Script script) {
    String name = job.name(0, 0);
    var keys = List.of(name + ":orders", name + ":journal", name + ":balance", name + ":subjects");
    String amount = Long.toString(Job.AMOUNT);
    String limit = Long.toString(Job.ORDERS_PER_SUBJECT);
    return (caller, index) -> {
      var order = List.of(job.orderId(caller, index), job.subject(caller, index), amount, limit);
      return Done.with(script.run(keys, order) * Job.AMOUNT);
    };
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
