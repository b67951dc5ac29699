package peers;

/** One implementation of one workload. */
interface Operation {
  Done perform(long caller, long index) throws Exception;

  /** What the caller was told, and the {@code nanoTime} at which its wait ended. */
  record Done(long effect, long waitEnded) {
    static Done with(long effect) {
      return new Done(effect, System.nanoTime());
    }
  }
}
