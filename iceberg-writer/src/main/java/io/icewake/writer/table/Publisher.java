package io.icewake.writer.table;

import io.icewake.writer.commit.Draft;
import io.icewake.writer.commit.TableLog;
import io.icewake.writer.commit.TableRecord;
import io.icewake.writer.inventory.FileDelta;
import io.icewake.writer.inventory.TableFiles;
import io.icewake.writer.schema.Layout;
import java.time.Clock;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.exceptions.CommitFailedException;

/** Publishes the open commit, and tries again on the new head when another engine was quicker. */
final class Publisher {
  private static final int MOST_ATTEMPTS = 10;

  private final TableState state;
  private final TableLog log;
  private final int formatVersion;
  private final Clock clock;

  Publisher(TableState state, int formatVersion, Clock clock) {
    this.state = state;
    this.clock = clock;
    this.log = state.log();
    this.formatVersion = formatVersion;
  }

  /** The state must have been synchronised, and the buffer flushed. */
  void publish(String position, Map<String, String> notes, long nextSequence) {
    state.open().seal();
    for (int attempt = 1; !attempt(position, notes, nextSequence); attempt++) {
      if (attempt == MOST_ATTEMPTS) {
        throw new CommitFailedException(
            "Other engines committed to %s first, %d times in a row", log.name(), attempt);
      }
      state.sync(true);
    }
  }

  private boolean attempt(String position, Map<String, String> notes, long nextSequence) {
    Layout layout = state.open().layout();
    TableFiles files = state.files();
    Draft draft = log.draft(clock);
    draft.evolve(layout, state.properties(layout), formatVersion);
    boolean reshaped = draft.metadata().currentSchemaId() != log.metadata().currentSchemaId();
    if (reshaped || files.isReplacing()) {
      // Files are removed by partition value, in the types that the new schema gives those.
      state.list(draft.metadata());
    }

    FileDelta delta = new FileDelta(files, draft, state.open().writers());
    Snapshot snapshot = draft.metadata().currentSnapshot();
    if (snapshot == null || delta.changesRows() || state.isRepairing()) {
      snapshot = delta.stage(position);
    } else {
      delta.skip();
    }
    TableRecord record =
        new TableRecord(
            UUID.randomUUID().toString(),
            log.owner().epoch(),
            position,
            new TreeMap<>(notes),
            snapshot.snapshotId(),
            snapshot.sequenceNumber(),
            delta.rows(),
            delta.rowsExact(),
            nextSequence,
            layout.columns(),
            state.wanted(layout));

    boolean mayHaveLanded = true;
    try {
      mayHaveLanded = log.publish(draft, record);
    } finally {
      if (mayHaveLanded) {
        delta.release();
      }
    }
    if (!mayHaveLanded) {
      delta.discard();
      return false;
    }
    delta.landed(snapshot);
    state.committed(record, snapshot);
    return true;
  }
}
