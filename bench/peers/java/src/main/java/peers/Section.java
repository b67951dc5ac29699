package peers;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import redis.clients.jedis.RedisClient;

/** A read and a write that lose an update unless the lock excludes. */
interface Section {
  long LONGEST_SPIN_US = 100;

  void addOne(String name) throws IOException;

  /** Through Jedis whatever the lock, since it answers without a hop between threads. */
  static Section getSet(RedisClient redis) {
    return name -> {
      String key = "count:" + name;
      String count = redis.get(key);
      redis.set(key, Long.toString(count == null ? 1 : Long.parseLong(count) + 1));
    };
  }

  static Section work(FileChannel file, long micros) {
    return name -> {
      long until = System.nanoTime() + micros * 1_000;
      var count = ByteBuffer.allocate(Long.BYTES);
      file.read(count, 0);
      if (micros > LONGEST_SPIN_US) {
        Main.sleepUntil(until);
      }
      while (System.nanoTime() < until) {
        Thread.onSpinWait();
      }
      file.write(count.putLong(0, count.getLong(0) + 1).rewind(), 0);
    };
  }
}
