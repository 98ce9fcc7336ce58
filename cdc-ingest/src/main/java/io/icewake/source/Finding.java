package io.icewake.source;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something that a user should know about the set-up.
 *
 * @param table the table that it concerns, if only one
 * @param fix what to do about it; empty if nothing need be done
 * @param sql statements with which an administrator can do that
 */
public record Finding(
    Severity severity, @Nullable TableName table, String message, String fix, List<String> sql) {

  private static final String TRIES_AGAIN = "icewake tries again by itself.";

  /** An error stops the pipeline from starting; a warning does not. */
  public enum Severity {
    OK,
    WARNING,
    ERROR
  }

  /** A warning about something that is expected to pass by itself, such as a lock. */
  public static Finding pending(TableName table, String message) {
    return new Finding(Severity.WARNING, table, message, TRIES_AGAIN, List.of());
  }

  public boolean isPending() {
    return fix.equals(TRIES_AGAIN);
  }

  /** The message followed by the fix. */
  public String advice() {
    return fix.isEmpty() ? message : message + " " + fix;
  }
}
