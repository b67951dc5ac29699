package peers;

/** One process's share of one run. bench/src/protocol.rs describes the fields. */
record Job(
    String implementation,
    Workload workload,
    Pace pace,
    long names,
    int callers,
    boolean clientPerCaller,
    String redis,
    String service,
    String prefix,
    String counterFile,
    long round,
    long firstCaller,
    long leadInMs,
    long roundMs) {

  record Workload(
      String kind,
      String mix,
      long micros,
      long rate,
      long perMs,
      int permits,
      long writePercent) {}

  record Pace(String kind, long meanGapUs) {}

  static final long AMOUNT = 1_500;
  static final long ORDERS_PER_SUBJECT = 1_000;

  long draw(long caller, long index) {
    long bits = ((round << 52) + (caller << 32) + index + 1) * 0x9e3779b97f4a7c15L;
    bits = (bits ^ (bits >>> 30)) * 0xbf58476d1ce4e5b9L;
    bits = (bits ^ (bits >>> 27)) * 0x94d049bb133111ebL;
    return (bits ^ (bits >>> 31)) >>> 11;
  }

  String name(long caller, long index) {
    return prefix + draw(caller, index) % names;
  }

  String orderId(long caller, long index) {
    return Long.toString(((100 + round) * 100_000 + caller) * 100_000_000 + index);
  }

  String subject(long caller, long index) {
    return Long.toString(13_800_000_000L + (draw(caller, index) >>> 20) % 1_000_000);
  }

  /** How many callers share one client. */
  int callersPerClient() {
    return clientPerCaller ? 1 : callers;
  }

  String host() {
    return redis.split(":")[0];
  }

  int port() {
    return Integer.parseInt(redis.split(":")[1]);
  }
}
