package boxoffice;

/**
 * Every attempt to load a flight's value has failed. The message is that of the last one, in any
 * process. If this caller's own loader failed, what it threw is the cause.
 */
public final class LoadFailedException extends BoxofficeException {
  private static final long serialVersionUID = 1;

  LoadFailedException(String message, Throwable cause) {
    super("load_failed", message, cause);
  }
}
