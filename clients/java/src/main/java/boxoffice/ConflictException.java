package boxoffice;

/** The id has been used already, with other content. */
public final class ConflictException extends BoxofficeException {
  private static final long serialVersionUID = 1;

  ConflictException(String message, Throwable cause) {
    super("conflict", message, cause);
  }
}
