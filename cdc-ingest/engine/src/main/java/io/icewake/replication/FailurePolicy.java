package io.icewake.replication;

import io.icewake.failure.Failures;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.rows.HeldBackException;
import io.icewake.source.ScanException;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides what follows a table's failure: a new copy, another attempt or a suspension. Only the
 * failures of services that all tables share get out, and end the pipeline's run.
 */
final class FailurePolicy {
  private static final Logger LOG = LoggerFactory.getLogger(FailurePolicy.class);

  private FailurePolicy() {}

  static void handle(TableReplicator table, TableMode mode, RuntimeException failure) {
    boolean misfit = failure instanceof TableStateException;
    if (failure instanceof CopyNeededException) {
      table.copies().copyAfterChanges(failure.getMessage());
    } else if (failure instanceof HeldBackException held) {
      table.leaveOut(held.finding());
      table.state().awaitApproval(held.decided());
    } else if (failure instanceof DuplicateKeyException && mode == TableMode.HISTORY) {
      suspend(table, failure);
    } else if (failure instanceof DuplicateKeyException) {
      // The two rows may have shared their key only for a moment. If not, the copy is refused.
      table.copies().copyAnew("two of its rows may have the same key");
    } else if (misfit && table.copies().copiesSlices()) {
      table.copies().copyWholeInstead();
    } else if (misfit && mode != TableMode.HISTORY && expectsCopy(table.route())) {
      table.copies().copyAnew("its last changes do not fit its rows");
    } else if (misfit && table.copies().isWaiting()) {
      // The table that the log was held for cannot be opened, and the copy may not need it.
      table.copies().copyAnew(null);
    } else if (failure instanceof ScanException scan && scan.isTemporary()) {
      LOG.info("The copy of {} must start again: {}", table.name(), scan.problem());
      table.copies().startOver();
      table.retry().postpone();
    } else if (misfit || failure instanceof ScanException) {
      suspend(table, failure);
    } else if (failure instanceof OutageException
        || failure instanceof SetupException
        || failure instanceof StaleWriterException) {
      throw failure;
    } else {
      table.copies().startOver();
      table.retry().failed(failure);
    }
  }

  /** Whether the applier is known to lack rows, which a copy is to bring. */
  private static boolean expectsCopy(EventRoute route) {
    ChangeApplier applier = route.applier();
    return route.hasChangesBeforeCopy()
        || (applier != null && applier.partitions().reason() != null);
  }

  /** Stops a table until {@code resync}, or until the next start if nothing was ever published. */
  private static void suspend(TableReplicator table, RuntimeException failure) {
    String resync = "Then run `icewake resync %s`.".formatted(table.name());
    table.stop(Phase.SUSPENDED, Failures.problem(failure).then(resync), true);
  }
}
