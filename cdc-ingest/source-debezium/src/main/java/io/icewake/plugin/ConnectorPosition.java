package io.icewake.plugin;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.source.LogPosition;
import io.icewake.text.Json;
import java.util.Comparator;

/**
 * A position in a connector's stream. Offsets cannot be compared without knowing the database, so
 * the order comes from counting changes, which a replay from an offset does alike.
 *
 * @param trail a checksum of the changes' tables and kinds, by which a replay that differs meets no
 *     earlier position, so that a table which is ahead is copied again
 * @param reached on the clock of {@link ConnectorDialect#now}: all that the source had done by then
 *     is in. It is not stored.
 */
record ConnectorPosition(
    StreamId stream, long changes, int trail, ConnectorOffset offset, @JsonIgnore long reached)
    implements LogPosition {
  private static final Comparator<ConnectorPosition> ORDER =
      Comparator.<ConnectorPosition>comparingLong(position -> position.stream().began())
          .thenComparingLong(ConnectorPosition::changes)
          .thenComparingInt(ConnectorPosition::trail)
          .thenComparingLong(ConnectorPosition::commitLsn);

  /**
   * What was counted.
   *
   * @param began when the count did, which tells it from those before a `resync --all`
   * @param filters a checksum of the settings that choose the connector's tables
   */
  record StreamId(String connector, long began, int filters) {}

  /** A time on the source's clock. It equals every position whose {@code reached} is no earlier. */
  record Watermark(long time) implements LogPosition {
    @Override
    public String text() {
      return "time " + time;
    }

    @Override
    public int compareTo(LogPosition other) {
      return other instanceof Watermark watermark
          ? Long.compare(time, watermark.time)
          : -other.compareTo(this);
    }
  }

  @Override
  public String text() {
    return Json.write(this);
  }

  @Override
  public int compareTo(LogPosition other) {
    if (other instanceof Watermark watermark) {
      return reached < watermark.time() ? -1 : 0;
    }
    return ORDER.compare(this, (ConnectorPosition) other);
  }

  /** PostgreSQL's slot moves on with no change, and no position behind it can be resumed. */
  private long commitLsn() {
    return offset.values().get("lsn_commit") instanceof Number lsn ? lsn.longValue() : 0;
  }
}
