package boxoffice;

/** The Rust library. {@code crates/boxoffice-jni} is the other side, and none of these throws. */
final class Native {
  /** What {@link #submit} gives, unless the session has ended. */
  static final int QUEUED = 0;

  static final int FULL = 2;

  private Native() {}

  /** Starts a session that connects with these options. It gives its number, or zero. */
  static native long open(byte[] options);

  static native int submit(long session, byte[] frame);

  /** Runs the session until it has answers. It gives none after a while, and null at the end. */
  static native byte[] take(long session);

  static native boolean isValid(long session, long guard);
}
