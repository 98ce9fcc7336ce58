package io.icewake.status;

import static java.util.Objects.requireNonNullElse;

import io.icewake.config.AuditSettings;
import io.icewake.source.TableName;
import io.icewake.state.AuditProgress;
import io.icewake.state.TableCheckpoint;
import io.icewake.text.Units;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the audit has found in one table.
 *
 * @param lastComplete when its last whole round ended
 * @param comparedRows by the round under way
 * @param repairedRows over the pipeline's whole life
 * @param overdue whether the table streams, and has had no whole round for twice {@code
 *     audit.every}
 * @param obstacle why the audit is not getting on, if it is not
 */
public record AuditStatus(
    @Nullable Instant lastComplete,
    long comparedRows,
    long repairedRows,
    @Nullable Instant lastRepair,
    boolean overdue,
    @Nullable String obstacle) {
  private static final AuditStatus NONE = new AuditStatus(null, 0, 0, null, false, null);

  /** For how long a repair is among the warnings. */
  private static final Duration NEWS = Duration.ofDays(7);

  /** Under a short {@code audit.every}, a round may be late for no reason that is worth a word. */
  private static final Duration SLACK = Duration.ofMinutes(10);

  static AuditStatus of(
      AuditSettings settings, TableCheckpoint table, boolean streaming, Instant now) {
    AuditProgress audit = table.audit();
    if (audit == null) {
      return NONE;
    }
    boolean expected = streaming && settings.every().isPresent();
    Instant since = requireNonNullElse(audit.completed(), audit.started());
    boolean overdue =
        expected && now.isAfter(since.plus(settings.every().get().multipliedBy(2)).plus(SLACK));
    return new AuditStatus(
        audit.completed(),
        audit.rows(),
        audit.repairedRows(),
        audit.lastRepair(),
        overdue,
        expected ? audit.obstacle() : null);
  }

  List<String> warnings(TableName table, Instant now) {
    List<String> warnings = new ArrayList<>();
    if (lastRepair != null && now.isBefore(lastRepair.plus(NEWS))) {
      warnings.add(
          "%s has had %s repaired, the last at %s. Find what writes to the source past its log, and if nothing does, report a bug."
              .formatted(
                  table,
                  Units.count(repairedRows, "row"),
                  lastRepair.truncatedTo(ChronoUnit.SECONDS)));
    }
    if (obstacle != null) {
      warnings.add(
          "%s is not being audited: %s. `icewake verify` compares it.".formatted(table, obstacle));
    } else if (overdue) {
      warnings.add(
          "The audit of %s is overdue. Raise audit.duty, audit.every or source.copy-rate."
              .formatted(table));
    }
    return warnings;
  }
}
