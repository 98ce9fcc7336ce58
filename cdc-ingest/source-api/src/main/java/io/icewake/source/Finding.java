package io.icewake.source;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something that a user should know about the set-up.
 *
 * @param table the table that it concerns, if only one
 * @param fix what to do about it; empty if nothing need be done
 * @param sql statements with which an administrator can do that
 * @param isPending whether it is expected to pass by itself
 * @param awaitsAccess whether it leaves out a table that is fit to be mirrored, until someone lets
 *     icewake read it or its changes
 */
public record Finding(
    Severity severity,
    @Nullable TableName table,
    String message,
    String fix,
    List<String> sql,
    boolean isPending,
    boolean awaitsAccess) {

  /** An error stops the pipeline from starting; a warning does not. */
  public enum Severity {
    OK,
    WARNING,
    ERROR
  }

  /** A finding that stays until someone acts on it. */
  public Finding(
      Severity severity, @Nullable TableName table, String message, String fix, List<String> sql) {
    this(severity, table, message, fix, sql, false, false);
  }

  /** A warning about something that is expected to pass by itself, such as a lock. */
  public static Finding pending(TableName table, String message) {
    return new Finding(
        Severity.WARNING, table, message, "icewake tries again by itself.", List.of(), true, false);
  }

  /** The same finding, marked as one that {@link #awaitsAccess}. */
  public Finding awaitingAccess() {
    return new Finding(severity, table, message, fix, sql, isPending, true);
  }

  /** The message followed by the fix. */
  public String advice() {
    return fix.isEmpty() ? message : message + " " + fix;
  }
}
