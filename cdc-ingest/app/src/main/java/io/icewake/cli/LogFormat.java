package io.icewake.cli;

import io.icewake.failure.SetupException;
import java.time.Instant;
import java.util.Objects;

/** How the log and the last error are written, as {@code ICEWAKE_LOG_FORMAT} asks. */
enum LogFormat {
  TEXT,
  JSON;

  private static final String VARIABLE = "ICEWAKE_LOG_FORMAT";

  private record Entry(Instant time, String level, String message) {}

  static LogFormat chosen() {
    return setting().equalsIgnoreCase("json") ? JSON : TEXT;
  }

  static void requireKnown() {
    if (!setting().matches("(?i)text|json|")) {
      throw new SetupException(
          "%s is '%s'. Set it to text or json.".formatted(VARIABLE, setting()));
    }
  }

  static String json(Instant time, String level, String message) {
    return JsonLine.of(new Entry(time, level, message));
  }

  private static String setting() {
    return Objects.requireNonNullElse(System.getenv(VARIABLE), "").strip();
  }
}
