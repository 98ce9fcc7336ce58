package io.icewake.mysql.ddl;

/**
 * The settings of the session that ran a statement, as far as they decide what it did to values.
 *
 * @param mode the bits of {@code sql_mode}
 * @param usedShiftingZone whether it converted a time in a zone that may have daylight time
 */
public record SessionSettings(long mode, boolean usedShiftingZone) {
  private static final long REAL_AS_FLOAT = 1;
  private static final long ORACLE_OR_MAXDB = 1L << 9 | 1L << 12;
  private static final long STRICT = 3L << 21;
  private static final long PAD_CHAR_TO_FULL_LENGTH = 1L << 31;

  /** Assumes the worst of a statement that set a mode of its own. */
  SessionSettings withUnknownMode() {
    return new SessionSettings((mode & ~STRICT) | PAD_CHAR_TO_FULL_LENGTH, usedShiftingZone);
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
        || ((mode & ORACLE_OR_MAXDB) != 0 && type.matches("DATE|TIMESTAMP|BLOB"));
  }
}
