package boxoffice;

/** A call has failed. A refusal is not a failure: it is returned as a value. */
public class BoxofficeException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The stable name of the failure. */
  private final String code;

  BoxofficeException(String code, String message, Throwable cause) {
    super(message, cause);
    this.code = code;
  }

  /** The stable name of the failure in the HTTP API, such as {@code unauthorized}. */
  public String code() {
    return code;
  }
}
