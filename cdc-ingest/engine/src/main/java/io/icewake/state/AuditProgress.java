package io.icewake.state;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * How far the audit has got with one table.
 *
 * @param started when the present round began, or begins
 * @param cursor where that round goes on; null at its start
 * @param rows how many rows it has compared
 * @param completed when the last whole round ended
 * @param repairedRows over the pipeline's whole life
 * @param obstacle why the audit is not getting on, if it is not
 */
@JsonInclude(JsonInclude.Include.NON_DEFAULT)
public record AuditProgress(
    Instant started,
    @Nullable String cursor,
    long rows,
    @Nullable Instant completed,
    long repairedRows,
    @Nullable Instant lastRepair,
    @Nullable String obstacle) {
  public static AuditProgress first(Instant start) {
    return new AuditProgress(start, null, 0, null, 0, null, null);
  }

  /** At the beginning of a round. */
  public AuditProgress restarted(Instant start) {
    return new AuditProgress(start, null, 0, completed, repairedRows, lastRepair, obstacle);
  }

  public AuditProgress advanced(String next, long compared) {
    return new AuditProgress(
        started, next, rows + compared, completed, repairedRows, lastRepair, null);
  }

  public AuditProgress completed(Instant time, Instant nextStart) {
    return new AuditProgress(nextStart, null, 0, time, repairedRows, lastRepair, null);
  }

  public AuditProgress repaired(long count, Instant time) {
    return new AuditProgress(
        started, cursor, rows, completed, repairedRows + count, time, obstacle);
  }

  public AuditProgress heldUpBy(String cause) {
    return new AuditProgress(started, cursor, rows, completed, repairedRows, lastRepair, cause);
  }
}
