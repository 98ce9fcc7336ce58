package io.icewake.changes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.SetupException;
import io.icewake.writer.feed.Point;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PointParserTest {
  private final PointParser points =
      new PointParser(
          Set.of("audit", "7", "2026", "latest", "2026-03-01"),
          id -> id == 7,
          ZoneId.of("Asia/Kolkata"));

  @ParameterizedTest
  @CsvSource({
    "42, Id[snapshotId=42]",
    "snapshot:7, Id[snapshotId=7]",
    "audit, Tag[name=audit]",
    "2026, Tag[name=2026]",
    "tag:7, Tag[name=7]",
    "oldest, OLDEST",
    "table:latest, LATEST",
    "2026-03-01T12:00:00.5Z, Time[time=2026-03-01T12:00:00.500Z]",
    "2026-03-01 12:00:00+02, Time[time=2026-03-01T10:00:00Z]",
    "2026-03-01 12:00 UTC, Time[time=2026-03-01T12:00:00Z]",
    "time:2026-03-01T12:00-0130, Time[time=2026-03-01T13:30:00Z]"
  })
  void aValueWithOneMeaningIsRead(String text, String point) {
    assertThat(points.parse("--from", text)).hasToString(point);
  }

  @ParameterizedTest
  @CsvSource({
    "7, Write tag:7 or snapshot:7",
    "latest, Write tag:latest or table:latest",
    "2026-03-01, Write tag:2026-03-01 or time:2026-03-01",
    "2026-03-02 12:00, 2026-03-02T12:00+05:30 for local time",
    "2026-02-30T00:00Z, is no snapshot id",
    "99999999999999999999, is no snapshot id",
    "snapshot:audit, is no snapshot id",
    "'', is no snapshot id"
  })
  void oneWithTwoOrNoneIsRefusedWithTheFix(String text, String fix) {
    assertThatThrownBy(() -> points.parse("--to", text))
        .isInstanceOf(SetupException.class)
        .hasMessageStartingWith("--to ")
        .hasMessageContaining(fix);
  }

  @Test
  void aTimeNeedsNoZoneWhereLocalTimeIsUtc() {
    assertThat(new PointParser(Set.of(), id -> false, ZoneOffset.UTC).parse("--from", "2026-03-01"))
        .isEqualTo(new Point.Time(Instant.parse("2026-03-01T00:00:00Z")));
  }
}
