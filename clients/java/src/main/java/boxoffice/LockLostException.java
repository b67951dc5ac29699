package boxoffice;

/** The lease ran out or was broken while the lock was held, so another may have held it too. */
public final class LockLostException extends BoxofficeException {
  private static final long serialVersionUID = 1;

  LockLostException(String message, Throwable cause) {
    super("lock_lost", message, cause);
  }
}
