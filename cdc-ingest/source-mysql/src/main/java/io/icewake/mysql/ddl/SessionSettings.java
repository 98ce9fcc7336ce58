package io.icewake.mysql.ddl;

import io.icewake.mysql.connection.ServerInfo;
import java.time.ZoneOffset;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * The settings of the session that ran a statement, as far as they decide what it did to values.
 *
 * @param mode the bits of {@code sql_mode}
 * @param usedShiftingZone whether it converted a time in a zone that may have daylight time
 * @param offset of the zone in which it converted a time, if it did and that zone has only one
 * @param charset as in {@link SqlStatement}, like {@code explicitDefaults}
 */
public record SessionSettings(
    long mode,
    boolean usedShiftingZone,
    Optional<ZoneOffset> offset,
    String charset,
    boolean explicitDefaults) {
  /** Those under which the server's catalog is read. */
  static final SessionSettings CATALOG =
      new SessionSettings(0, false, Optional.empty(), "utf8mb4", true);

  private static final long REAL_AS_FLOAT = 1;
  private static final long ORACLE_OR_MAXDB = 1L << 9 | 1L << 12;
  private static final long STRICT = 3L << 21;
  private static final long PAD_CHAR_TO_FULL_LENGTH = 1L << 31;

  private static final long MYSQL_TIME_TRUNCATE_FRACTIONAL = 1L << 32;
  private static final long MARIADB_EMPTY_STRING_IS_NULL = 1L << 32;
  private static final long MARIADB_TIME_ROUND_FRACTIONAL = 1L << 34;
  private static final Pattern OFFSET = Pattern.compile("[+-]\\d\\d:\\d\\d");

  static SessionSettings of(SqlStatement statement, ServerInfo server) {
    String zone = statement.timeZone();
    Optional<ZoneOffset> offset = Optional.empty();
    if (zone.matches("(?i)(Etc/)?(UTC|GMT)") || (zone.equals("SYSTEM") && server.runsInUtc())) {
      offset = Optional.of(ZoneOffset.UTC);
    } else if (OFFSET.matcher(zone).matches()) {
      offset = Optional.of(ZoneOffset.of(zone));
    }
    boolean shifts = !zone.isEmpty() && offset.isEmpty();
    return new SessionSettings(
        statement.mode(), shifts, offset, statement.charset(), statement.explicitDefaults());
  }

  /** Assumes the worst of a statement that set a mode of its own. */
  SessionSettings withUnknownMode() {
    return new SessionSettings(
        (mode & ~STRICT) | PAD_CHAR_TO_FULL_LENGTH, usedShiftingZone, Optional.empty(), "", false);
  }

  /** Whether a string in the statement certainly stood for its text. */
  boolean keepsStrings(boolean isEmptyOnMariadb) {
    return !charset.isEmpty() && !(isEmptyOnMariadb && (mode & MARIADB_EMPTY_STRING_IS_NULL) != 0);
  }

  /** Whether it rounds the digits of seconds that a column lacks, or else cuts them off. */
  boolean roundsFractions(boolean mariadb) {
    return mariadb
        ? (mode & MARIADB_TIME_ROUND_FRACTIONAL) != 0
        : (mode & MYSQL_TIME_TRUNCATE_FRACTIONAL) == 0;
  }

  /** Whether it read statements as Oracle or MaxDB would. */
  boolean emulates() {
    return (mode & ORACLE_OR_MAXDB) != 0;
  }

  /** Whether the statement would have failed rather than cut or replace a value. */
  boolean strict() {
    return (mode & STRICT) != 0;
  }

  boolean padsChar() {
    return (mode & PAD_CHAR_TO_FULL_LENGTH) != 0;
  }

  /** Whether a type's name stood for another type than it usually does. */
  boolean redefines(String type) {
    return ((mode & REAL_AS_FLOAT) != 0 && type.equals("REAL"))
        || (emulates() && type.matches("DATE|TIMESTAMP|BLOB"));
  }
}
