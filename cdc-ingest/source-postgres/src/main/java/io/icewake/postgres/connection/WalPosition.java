package io.icewake.postgres.connection;

import static io.icewake.failure.StandardErrorCode.SOURCE_CHANGED;
import static io.icewake.failure.StandardErrorCode.SOURCE_LOG_GAP;

import io.icewake.failure.LogGapException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.source.LogPosition;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.replication.LogSequenceNumber;

/**
 * A position in the write-ahead log of one database. Order is by {@code lsn} alone.
 *
 * @param system the cluster's system identifier
 * @param database the database's OID
 * @param lsn the end of a WAL record
 * @param commitMicros the time of the commit that ends here, by which a replay knows it again; 0 if
 *     the position was not taken from a commit
 */
public record WalPosition(long system, long database, int timeline, long lsn, long commitMicros)
    implements LogPosition {
  private static final Pattern TEXT =
      Pattern.compile(
          "pg1:(-?\\d{1,19}):(\\d{1,10}):(\\d{1,9}):([0-9A-F]{1,8}/[0-9A-F]{1,8}):(-?\\d{1,18})");

  /** Reads {@link #text}. */
  public static WalPosition parse(String text) {
    Matcher parts = TEXT.matcher(text);
    if (!parts.matches()) {
      throw new SetupException(
          SOURCE_CHANGED,
          "The mirror's position %s is not one that this version of icewake wrote for PostgreSQL."
              .formatted(text),
          "Check source.url, or give this pipeline another name.");
    }
    return new WalPosition(
        Long.parseLong(parts.group(1)),
        Long.parseLong(parts.group(2)),
        Integer.parseInt(parts.group(3)),
        parseLsn(parts.group(4)),
        Long.parseLong(parts.group(5)));
  }

  /** Reads an LSN as PostgreSQL prints it. */
  public static long parseLsn(String text) {
    return LogSequenceNumber.valueOf(text).asLong();
  }

  /** Runs a query that gives one LSN. */
  public static long queryLsn(Connection connection, String sql, Object... parameters)
      throws SQLException {
    return parseLsn(Queries.text(connection, sql, parameters));
  }

  /** An LSN as PostgreSQL prints it. */
  public static String formatLsn(long lsn) {
    return LogSequenceNumber.valueOf(lsn).asString();
  }

  /** The error for a slot that cannot continue from here. */
  public LogGapException gap(String slot, String reason) {
    return new LogGapException(
        SOURCE_LOG_GAP,
        "The slot %s cannot give the changes after the mirror's position %s: %s."
            .formatted(slot, this, reason),
        "Run `icewake resync --all` to copy the tables again.");
  }

  @Override
  public String text() {
    return "pg1:" + system + ":" + database + ":" + timeline + ":" + this + ":" + commitMicros;
  }

  @Override
  public int compareTo(LogPosition other) {
    return Long.compare(lsn, ((WalPosition) other).lsn);
  }

  @Override
  public String toString() {
    return formatLsn(lsn);
  }
}
