package boxoffice;

/** There is no such campaign or order. */
public final class NotFoundException extends BoxofficeException {
  private static final long serialVersionUID = 1;

  NotFoundException(String message, Throwable cause) {
    super("not_found", message, cause);
  }
}
