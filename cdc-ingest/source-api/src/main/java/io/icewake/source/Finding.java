package io.icewake.source;

import io.icewake.failure.ErrorCode;
import io.icewake.failure.Problem;
import io.icewake.failure.StandardErrorCode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something that a user should know about the set-up.
 *
 * @param table the table that it concerns, if only one
 * @param problem has an empty code and no fix if the severity is {@code OK}
 * @param sql statements with which an administrator can apply the fix
 * @param isPending whether it is expected to pass by itself
 * @param awaitsAccess whether it leaves out a table that is fit to be mirrored, until someone lets
 *     icewake read it or its changes
 */
public record Finding(
    Severity severity,
    @Nullable TableName table,
    Problem problem,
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
  public static Finding of(Severity severity, Problem problem) {
    return new Finding(severity, null, problem, List.of(), false, false);
  }

  public static Finding error(ErrorCode code, String cause, String fix) {
    return of(Severity.ERROR, new Problem(code, cause, fix));
  }

  public static Finding warning(ErrorCode code, String cause, String fix) {
    return of(Severity.WARNING, new Problem(code, cause, fix));
  }

  /** The warning for a table that is not mirrored. */
  public static Finding leftOut(ErrorCode code, TableName table, String reason, String fix) {
    return warning(code, table + " is left out: " + reason + ".", fix).on(table);
  }

  public static Finding ok(String message) {
    return of(Severity.OK, new Problem("", message, ""));
  }

  /** A warning about something that is expected to pass by itself, such as a lock. */
  public static Finding pending(TableName table, String cause) {
    Problem busy =
        new Problem(StandardErrorCode.TABLE_BUSY, cause, "icewake tries again by itself.");
    return new Finding(Severity.WARNING, table, busy, List.of(), true, false);
  }

  public Finding on(@Nullable TableName table) {
    return new Finding(severity, table, problem, sql, isPending, awaitsAccess);
  }

  public Finding withSeverity(Severity severity) {
    return new Finding(severity, table, problem, sql, isPending, awaitsAccess);
  }

  public Finding withFix(String fix) {
    return new Finding(severity, table, problem.withFix(fix), sql, isPending, awaitsAccess);
  }

  public Finding withSql(List<String> sql) {
    return new Finding(severity, table, problem, sql, isPending, awaitsAccess);
  }

  /** The same finding, marked as one that {@link #awaitsAccess}. */
  public Finding awaitingAccess() {
    return new Finding(severity, table, problem, sql, isPending, true);
  }

  public String message() {
    return problem.cause();
  }

  public String fix() {
    return problem.fix();
  }

  /** The message followed by the fix. */
  public String advice() {
    return problem.message();
  }
}
