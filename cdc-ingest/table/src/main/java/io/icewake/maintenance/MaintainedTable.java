package io.icewake.maintenance;

import io.icewake.writer.TableWriter;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A table or shard as the {@link MaintenanceScheduler} sees it, from the scheduler's thread. */
public interface MaintainedTable {
  /** What messages call it. */
  Object name();

  /**
   * Queues work for the thread that owns the writer, and returns at once. A failure of the work is
   * the table's own to handle.
   *
   * @return done once the work has ended, or was skipped because the table has no open writer
   */
  CompletableFuture<?> withWriter(Consumer<TableWriter> work);

  /** False cancels the table's running job. */
  boolean acceptsMaintenance();
}
