package io.icewake.config;

/** What happens to a value that its Iceberg column cannot hold. */
public enum OnBadValue {
  /** It becomes null, and the original goes to the table of rejected values. */
  RECORD,
  STOP
}
