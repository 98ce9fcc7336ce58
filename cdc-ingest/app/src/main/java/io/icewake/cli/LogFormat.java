package io.icewake.cli;

import static io.icewake.app.AppErrorCode.invalidArgument;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.time.Instant;
import java.util.Objects;

/** How the log and the last error are written, as {@code ICEWAKE_LOG_FORMAT} asks. */
enum LogFormat {
  TEXT,
  JSON;

  private static final String VARIABLE = "ICEWAKE_LOG_FORMAT";

  private record Entry(
      Instant time,
      String level,
      @JsonInclude(JsonInclude.Include.NON_EMPTY) String code,
      String message) {}

  static LogFormat chosen() {
    return setting().equalsIgnoreCase("json") ? JSON : TEXT;
  }

  static void requireKnown() {
    if (!setting().matches("(?i)text|json|")) {
      throw invalidArgument(
          "%s is '%s'.".formatted(VARIABLE, setting()), "Set it to text or json.");
    }
  }

  /** The code is empty, and is left out, unless the line reports an error. */
  static String json(Instant time, String level, String code, String message) {
    return JsonLine.of(new Entry(time, level, code, message));
  }

  private static String setting() {
    return Objects.requireNonNullElse(System.getenv(VARIABLE), "").strip();
  }
}
