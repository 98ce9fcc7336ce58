package io.icewake.writer.table;

import io.icewake.writer.DamagedFileException;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableStateException;
import io.icewake.writer.WriterError;
import io.icewake.writer.WriterErrorCode;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.load.ArchivedRows;
import io.icewake.writer.load.StagedRows;
import io.icewake.writer.load.TableLoad;
import io.icewake.writer.lookup.Places;
import io.icewake.writer.lookup.RowDifferences;
import io.icewake.writer.schema.SchemaEvolution;
import io.icewake.writer.schema.TableLayout;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts one finished copy into the open commit: its differences if it can, or else all of it. */
final class CopyPublisher {
  /** Each copy gives it a new value, after which no earlier copy's parts are reused. */
  private static final String LAST_COPY = "icewake.last-copy";

  private static final Logger LOG = LoggerFactory.getLogger(CopyPublisher.class);

  private final WriterState state;
  private final StoredRows stored;
  private final AtomicLong nextSequence;
  private final TableOptions options;
  private final CopyRequest request;

  /** The table's layout with the copy's column ids, or null if there is none. */
  private final @Nullable TableLayout old;

  private final TableLayout layout;

  CopyPublisher(
      WriterState state,
      StoredRows stored,
      AtomicLong nextSequence,
      TableOptions options,
      CopyRequest request) {
    this.state = state;
    this.stored = stored;
    this.nextSequence = nextSequence;
    this.options = options;
    this.request = request;
    TableLayout current = state.layout();
    this.old =
        current != null && request.byName() ? current.matchedByName(request.shape()) : current;
    this.layout = SchemaEvolution.forCopy(old, request.shape(), options);
  }

  TableLayout layout() {
    return layout;
  }

  /** The table must exist or be staged. */
  TableLoad.Start start(String process) {
    FencedTableOps ops = state.ops();
    String base =
        String.join(
            " ",
            ops.metadata().location(),
            ops.record() == null ? "" : ops.metadata().uuid(),
            ops.nextProperty(LAST_COPY));
    return new TableLoad.Start(base, process, request.time(), nextSequence.get());
  }

  /**
   * Returns the {@link Load#differences}.
   *
   * @param flush empties the writer's buffer
   */
  long publish(StagedRows rows, boolean afterGap, Runnable flush) {
    boolean marksGap = afterGap && state.keepsOldRows(options.mode());
    RowDifferences differences = compare(rows, flush).orElse(null);
    if (differences != null) {
      writeDifferences(differences, rows, marksGap);
    } else if (request.isWhole()) {
      state.setRepairing(true);
      replaceWhole(rows, marksGap);
    } else {
      throw new TableStateException(
          WriterErrorCode.RESYNC_REQUIRED,
          "Some rows of %s cannot be replaced without the others.".formatted(state.ops().name()),
          "Run resync %s.".formatted(options.sourceTable()));
    }
    state.ops().setOnNextCommit(LAST_COPY, UUID.randomUUID().toString());
    return differences == null ? -1 : differences.count();
  }

  private boolean isComparable() {
    if (old == null
        || old.mode() != layout.mode()
        || !old.columns().key().equals(layout.columns().key())) {
      return false;
    }
    // A column that has gone may be excluded or hashed now, and its values must leave the files.
    boolean losesColumn =
        !layout.columns().fields().values().containsAll(old.columns().fields().values());
    return SchemaEvolution.inPlace(old, request.shape(), options).isPresent()
        && !(losesColumn && request.isWhole() && layout.mode() != TableMode.HISTORY);
  }

  private Optional<RowDifferences> compare(StagedRows rows, Runnable flush) {
    if (!isComparable()) {
      return Optional.empty();
    }
    boolean whole = request.isWhole();
    boolean mirror = layout.mode() == TableMode.MIRROR;
    try {
      state.setRepairing(false);
      state.sync(true);
      flush.run();
      state.openCommit().seal();
      if (whole && (state.files().all().isEmpty() || stored.hasUnreliableRows(layout))) {
        return Optional.empty();
      }
      return stored
          .present(layout, request.slice())
          .flatMap(
              present ->
                  RowDifferences.find(present, request.slice(), request.archived(), rows, whole))
          .filter(found -> !(mirror && whole && found.count() > found.untouched()));
    } catch (RuntimeException e) {
      // An outage passes, and must not cost a history a second set of rows.
      boolean lasting =
          e instanceof WriterError || e instanceof DamagedFileException || isNotFound(e);
      if (e instanceof StaleWriterException
          || Thread.currentThread().isInterrupted()
          || !(lasting || (mirror && whole))) {
        throw e;
      }
      LOG.info("{} cannot be compared with its new copy: {}", options.sourceTable(), e.toString());
      return Optional.empty();
    }
  }

  private static boolean isNotFound(@Nullable Throwable failure) {
    return failure != null
        && (failure instanceof NotFoundException || isNotFound(failure.getCause()));
  }

  private void writeDifferences(RowDifferences differences, StagedRows rows, boolean marksGap) {
    FileReplacement.put(state, layout, List.of(), false);
    if (marksGap) {
      stored.markGap(request.time());
    }
    stored.writer(request.time()).write(differences, rows);
    rows.discard();
    if (!differences.converted().isEmpty()) {
      FileReplacement.byFilling(state, all -> all.withRetiredValues(differences.converted()));
    }
  }

  private void replaceWhole(StagedRows rows, boolean marksGap) {
    boolean keepsOldRows = state.keepsOldRows(options.mode());
    if (old != null && request.hasArchive()) {
      addArchivedRows(old, rows);
    }
    boolean history = layout.mode() == TableMode.HISTORY;
    boolean hadRows = state.rows() > 0 || state.hasPendingRows();
    List<DataFile> marked =
        keepsOldRows && !history
            ? FileReplacement.markedRows(state, layout, rows.withoutDeletes())
            : List.of();
    FileReplacement.put(state, layout, marked, !(keepsOldRows && history));
    if (marksGap) {
      stored.markGap(request.time());
    }
    if (history) {
      // With no row of its own, the copy would not show that the earlier rows are gone.
      if (keepsOldRows && hadRows && rows.size() == 0) {
        stored.writer(request.time()).mark("truncate");
      }
      rows.numberFrom(nextSequence.getAndAdd(rows.size()));
    }
    rows.addTo(state.files());
  }

  private void addArchivedRows(TableLayout before, StagedRows rows) {
    if (request.archived().columnIds().stream().anyMatch(id -> layout.positionOfColumn(id) < 0)) {
      throw ArchivedRows.cannotBeKept("a column that tells them from the others has gone");
    }
    if (before.columns().fields().values().stream().anyMatch(id -> before.position(id) < 0)) {
      throw ArchivedRows.cannotBeKept("another engine has dropped one of their columns");
    }
    state.sync(true);
    ArchivedRows archive = new ArchivedRows(layout, state.writers(layout), request.archived());
    try {
      Places found =
          stored
              .in(before, archive.boundsIn(before))
              .orElseThrow(
                  () -> ArchivedRows.cannotBeKept("the history cannot tell its present rows"));
      archive.addTo(rows, state.files(), before, found);
    } catch (DamagedFileException | NotFoundException e) {
      throw ArchivedRows.cannotBeKept("a file cannot be read (%s)".formatted(e.getMessage()));
    }
  }
}
