package io.icewake.config;

/** What reads the source's log. */
public enum SourceReader {
  /** The tuned reader for PostgreSQL, MySQL or MariaDB. */
  NATIVE,
  /** Debezium's connector, in its embedded engine. */
  DEBEZIUM
}
