package boxoffice;

import com.google.gson.stream.JsonWriter;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;

/** The JSON object of a request. It is immutable, and grows by a member at a time. */
final class Body {
  static final Body EMPTY = new Body(null, null, null);

  private final Body rest;
  private final String name;
  private final Object value;

  private Body(Body rest, String name, Object value) {
    this.rest = rest;
    this.name = name;
    this.value = value;
  }

  static Body batch(List<Body> operations) {
    return EMPTY.set("operations", operations.toArray(new Body[0]));
  }

  /** A null leaves the member out. */
  Body with(String member, String text) {
    return text == null ? this : set(member, text);
  }

  Body with(String member, long number) {
    return set(member, Check.count(member, number));
  }

  /** In milliseconds, rounded up so that a short time does not become none. */
  Body with(String member, Duration time) {
    return set(member, Check.time(member, time).plusNanos(999_999).toMillis());
  }

  /** False is every flag's default, and is left out. */
  Body with(String member, boolean flag) {
    return flag ? set(member, true) : this;
  }

  @Override
  public String toString() {
    StringWriter text = new StringWriter();
    try {
      writeObject(new JsonWriter(text));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  private Body set(String member, Object content) {
    return new Body(without(member), member, content);
  }

  private Body without(String member) {
    if (this == EMPTY) {
      return this;
    }
    if (name.equals(member)) {
      return rest;
    }
    Body others = rest.without(member);
    return others == rest ? this : new Body(others, name, value);
  }

  private void writeObject(JsonWriter json) throws IOException {
    writeMembers(json.beginObject());
    json.endObject();
  }

  private void writeMembers(JsonWriter json) throws IOException {
    if (this == EMPTY) {
      return;
    }
    rest.writeMembers(json);
    json.name(name);
    if (value instanceof String) {
      json.value((String) value);
    } else if (value instanceof Body[]) {
      json.beginArray();
      for (Body element : (Body[]) value) {
        element.writeObject(json);
      }
      json.endArray();
    } else {
      json.jsonValue(value.toString());
    }
  }
}
