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

  /** An error stops the pipeline from starting; a warning does not. */
  public enum Severity {
    OK,
    WARNING,
    ERROR
  }

  /** The message followed by the fix. */
  public String advice() {
    return fix.isEmpty() ? message : message + " " + fix;
  }
}
