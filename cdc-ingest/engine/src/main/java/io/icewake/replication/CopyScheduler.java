package io.icewake.replication;

import io.icewake.concurrent.Workers;
import io.icewake.source.LogPosition;
import io.icewake.source.SourceSnapshot;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Gathers the tables that wait for a copy, and copies each such batch from one view. */
public final class CopyScheduler implements AutoCloseable {
  /** Two, so that a small table need not wait for a huge one. */
  private static final int MAX_BATCHES = 2;

  private final PipelineSession session;
  private final List<CopyBatch> batches = new ArrayList<>();

  public CopyScheduler(PipelineSession session) {
    this.session = session;
  }

  /** The part of {@code commit.buffer} that copies are using. */
  public long reservedBytes() {
    return batches.size() * batchBytes();
  }

  public boolean isBusy() {
    return !batches.isEmpty();
  }

  /** Starts what can be started, with the log read up to a position. */
  public void advance(Collection<TableReplicator> mirrors, LogPosition log) {
    batches.removeIf(batch -> batch.advance(log));
    if (batches.size() == MAX_BATCHES) {
      return;
    }
    Map<TableReplicator, TableCopy> copies = new LinkedHashMap<>();
    for (TableReplicator replicator : mirrors) {
      replicator.takeWaitingCopy().ifPresent(copy -> copies.put(replicator, copy));
    }
    copies.forEach((replicator, copy) -> replicator.interims().watch(copy));
    if (!copies.isEmpty()) {
      batches.add(new CopyBatch(copies));
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Closing the source ends any view that is left.
  public void close() {
    batches.forEach(batch -> batch.view.thenAccept(SourceSnapshot::close));
  }

  private long batchBytes() {
    return session.settings().commit().bufferBytes() / (2 * MAX_BATCHES);
  }

  private final class CopyBatch {
    private final Map<TableReplicator, TableCopy> copies;
    private final CompletableFuture<SourceSnapshot> view;
    private @Nullable CompletableFuture<Boolean> reading;

    CopyBatch(Map<TableReplicator, TableCopy> copies) {
      this.copies = copies;
      view = session.workers().inBackground(this::openView);
    }

    /** A copy is published once the log has passed its view, which a quiet log is slow to do. */
    private SourceSnapshot openView() {
      SourceSnapshot opened = session.source().openSnapshot();
      try {
        session.source().heartbeat();
        return opened;
      } catch (RuntimeException e) {
        opened.close();
        throw e;
      }
    }

    /** Returns whether the batch has ended. */
    boolean advance(LogPosition log) {
      if (reading != null) {
        return reading.isDone() && Workers.result(reading);
      }
      if (!view.isDone()) {
        return false;
      }
      SourceSnapshot opened = Workers.result(view);
      copies.values().removeIf(TableCopy::isAbandoned);
      boolean ready = true;
      for (Map.Entry<TableReplicator, TableCopy> entry : copies.entrySet()) {
        entry.getValue().snapshotOpened(opened.position());
        ready &= entry.getKey().events().prepareCopy(log);
      }
      if (ready) {
        reading = session.workers().inBackground(() -> read(opened));
      }
      return false;
    }

    private boolean read(SourceSnapshot opened) {
      try (opened) {
        copies.values().forEach(copy -> copy.read(opened, batchBytes()));
      }
      return true;
    }
  }
}
