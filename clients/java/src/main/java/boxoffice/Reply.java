package boxoffice;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** What a node has answered, or what stands for an answer that did not come. */
final class Reply {
  static final int CREATED = 201;
  static final int ASK_AGAIN = 202;
  private static final int FIRST_PROBLEM = 300;
  private static final int REFUSED = 409;
  private static final int RATE_LIMITED = 429;
  private static final int NOT_APPLIED = 503;
  private static final int OUTCOME_UNKNOWN = 504;

  private final int status;
  private final JsonObject json;
  private final Throwable cause;

  Reply(int status, JsonObject json) {
    this(status, json, null);
  }

  private Reply(int status, JsonObject json, Throwable cause) {
    this.status = status;
    this.json = json;
    this.cause = cause;
  }

  /** Stands for the answer to a request that may or may not have left this process. */
  static Reply missing(boolean wasSent, String detail, Throwable cause) {
    JsonObject problem = new JsonObject();
    problem.addProperty("code", wasSent ? "outcome_unknown" : "not_applied");
    problem.addProperty("detail", detail);
    return new Reply(wasSent ? OUTCOME_UNKNOWN : NOT_APPLIED, problem, cause);
  }

  int status() {
    return status;
  }

  boolean isDone() {
    return status < FIRST_PROBLEM;
  }

  boolean isRefusal() {
    return status == RATE_LIMITED || status == REFUSED && !is("history_lost");
  }

  boolean isInDoubt() {
    return status == OUTCOME_UNKNOWN;
  }

  /** Whether another try, or another node, may do better. */
  boolean isPassing() {
    return isInDoubt() || is("not_applied") || is("overloaded") || is("too_slow");
  }

  /** Whether every copy of the request would have had this answer, or has been overtaken by it. */
  boolean settlesDoubt() {
    return isDone() || isRefusal() || is("conflict") || is("invalid") || is("not_found");
  }

  boolean is(String code) {
    return !isDone() && code.equals(text("code"));
  }

  /** This reply if it is done, and otherwise its exception. */
  Reply done() {
    if (!isDone()) {
      throw failure();
    }
    return this;
  }

  Reply doneOrRefused() {
    return isRefusal() ? this : done();
  }

  Reply asMissing(boolean wasSent) {
    return missing(wasSent, text("detail"), cause);
  }

  private RuntimeException failure() {
    String code = text("code");
    String detail = text("detail");
    switch (code) {
      case "invalid":
      case "too_large":
        return new IllegalArgumentException(detail);
      case "not_found":
        return new NotFoundException(detail, cause);
      case "conflict":
        return new ConflictException(detail, cause);
      case "outcome_unknown":
        return new OutcomeUnknownException(detail, cause);
      default:
        return isPassing()
            ? new NotAppliedException(code, detail, cause)
            : new BoxofficeException(code, detail, cause);
    }
  }

  boolean has(String member) {
    JsonElement value = json.get(member);
    return value != null && !value.isJsonNull();
  }

  String text(String member) {
    return get(member).getAsString();
  }

  long number(String member) {
    return get(member).getAsLong();
  }

  Duration millis(String member) {
    return Duration.ofMillis(number(member));
  }

  boolean flag(String member) {
    return has(member) && get(member).getAsBoolean();
  }

  /** A newer node may have names that this client lacks. They all read as {@code other}. */
  <E extends Enum<E>> E constant(String member, E other) {
    String name = text(member);
    for (E constant : other.getDeclaringClass().getEnumConstants()) {
      if (constant.name().equalsIgnoreCase(name)) {
        return constant;
      }
    }
    return other;
  }

  Optional<String> optionalText(String member) {
    return has(member) ? Optional.of(text(member)) : Optional.empty();
  }

  OptionalLong optionalNumber(String member) {
    return has(member) ? OptionalLong.of(number(member)) : OptionalLong.empty();
  }

  Optional<Duration> optionalMillis(String member) {
    return has(member) ? Optional.of(millis(member)) : Optional.empty();
  }

  /** An object that is left out is an empty one. */
  Reply object(String member) {
    return new Reply(status, has(member) ? json.getAsJsonObject(member) : new JsonObject());
  }

  /** The objects of an array, each with its own status if it has one. */
  List<Reply> list(String member) {
    List<Reply> replies = new ArrayList<>();
    for (JsonElement element : get(member).getAsJsonArray()) {
      JsonObject object = element.getAsJsonObject();
      JsonElement own = object.get("status");
      replies.add(new Reply(own == null ? status : own.getAsInt(), object));
    }
    return replies;
  }

  private JsonElement get(String member) {
    JsonElement value = json.get(member);
    if (value == null) {
      throw new BoxofficeException("incompatible", "the node's answer has no " + member, null);
    }
    return value;
  }
}
