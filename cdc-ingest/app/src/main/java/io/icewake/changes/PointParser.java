package io.icewake.changes;

import static io.icewake.app.AppErrorCode.invalidArgument;

import io.icewake.failure.SetupException;
import io.icewake.writer.feed.Point;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads {@code --from} and {@code --to}. It never guesses between two meanings.
 *
 * @param tags the names of the table's tags and branches
 * @param snapshots whether the table has a snapshot with this id
 * @param local the zone that a time with none may mean, besides UTC
 */
public record PointParser(Set<String> tags, LongPredicate snapshots, ZoneId local) {
  private static final Pattern TIME =
      Pattern.compile(
          "(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,9})?)?))? ?(Z|UTC|[+-]\\d\\d(?::?\\d\\d)?)?");

  /**
   * Reads one option's value.
   *
   * @param option its name, for errors
   */
  public Point parse(String option, String text) {
    String rest = text.substring(text.indexOf(':') + 1);
    if (text.startsWith("tag:")) {
      return new Point.Tag(rest);
    } else if (text.startsWith("snapshot:")) {
      return id(rest).orElseThrow(() -> unknown(option, text));
    } else if (text.startsWith("time:")) {
      return time(option, rest).orElseThrow(() -> unknown(option, text));
    } else if (text.startsWith("table:")) {
      return edge(rest).orElseThrow(() -> unknown(option, text));
    } else if (!tags.contains(text)) {
      return id(text)
          .map(Point.class::cast)
          .or(() -> edge(text))
          .or(() -> time(option, text))
          .orElseThrow(() -> unknown(option, text));
    }
    // A tag that is a number is ambiguous only if a snapshot has that id.
    boolean snapshot = id(text).filter(id -> snapshots.test(id.snapshotId())).isPresent();
    if (snapshot || edge(text).isPresent() || TIME.matcher(text).matches()) {
      String other = snapshot ? "snapshot" : edge(text).isPresent() ? "table" : "time";
      throw invalidArgument(
          "%s %s is ambiguous, since a tag has that name.".formatted(option, text),
          "Write tag:%s or %s:%1$s.".formatted(text, other));
    }
    return new Point.Tag(text);
  }

  private static Optional<Point.Id> id(String text) {
    try {
      return Optional.of(new Point.Id(Long.parseLong(text)));
    } catch (NumberFormatException e) {
      return Optional.empty();
    }
  }

  private static Optional<Point> edge(String text) {
    return Arrays.stream(Point.Edge.values())
        .filter(edge -> edge.name().toLowerCase(Locale.ROOT).equals(text))
        .map(Point.class::cast)
        .findAny();
  }

  private Optional<Point> time(String option, String text) {
    Matcher parts = TIME.matcher(text);
    if (!parts.matches()) {
      return Optional.empty();
    }
    try {
      String clock = parts.group(2) == null ? "00:00" : parts.group(2);
      LocalDateTime time = LocalDateTime.parse(parts.group(1) + "T" + clock);
      ZoneId zone = parts.group(3) == null ? local : ZoneId.of(parts.group(3));
      Instant instant = time.atZone(zone).toInstant();
      if (parts.group(3) == null && !instant.equals(time.toInstant(ZoneOffset.UTC))) {
        throw invalidArgument(
            "%s %s is ambiguous, since it has no time zone.".formatted(option, text),
            "Write %sZ for UTC, or %s for local time."
                .formatted(time, time.atZone(local).toOffsetDateTime()));
      }
      return Optional.of(new Point.Time(instant));
    } catch (DateTimeException e) {
      return Optional.empty();
    }
  }

  private static SetupException unknown(String option, String text) {
    return invalidArgument(
        "%s \"%s\" is no snapshot id, no tag of the table, and no time such as 2026-03-01T12:00:00Z."
            .formatted(option, text),
        "Give one of those, or start, oldest or latest.");
  }
}
