package io.icewake.simulation;

import io.icewake.simulation.SnapshotReader.Contents;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.ContentFileUtil;

/** Judges each commit to one Iceberg table, at the moment that it lands. */
final class CommitChecker {
  private static final String POSITION = "icewake.position";
  private static final String EPOCH = "icewake.epoch";
  private static final String LAST_GAP = "icewake.last-gap";
  private static final int ROWS_SHOWN = 6;

  private final TableHistory timeline;
  private final SimulatedStore store;
  private final FileIO io;
  private final Trace trace;
  private final SnapshotReader reader;
  private final Map<Long, Set<String>> filesOfSnapshots = new HashMap<>();
  private ExpectedTable state;
  private TableMetadata last;
  private Contents contents;
  private long position;
  private long epoch;
  private boolean mayHaveGap;

  CommitChecker(TableHistory timeline, SimulatedStore store, Trace trace) {
    this.timeline = timeline;
    this.store = store;
    this.io = store.io(CallInterceptor.OPEN);
    this.trace = trace;
    this.reader = new SnapshotReader(io);
    this.state = ExpectedTable.nothing(timeline);
  }

  /** The head as last read; null before the first commit. */
  Contents contents() {
    return contents;
  }

  long position() {
    return position;
  }

  long epoch() {
    return epoch;
  }

  /** Whether the table has every row that the log had for it up to a position. */
  boolean holdsLogThrough(long through) {
    return state.index() >= 0 && timeline.isQuiet(state.index(), through);
  }

  /** Whether it also has every change of columns, and every silent change. */
  boolean equalsSourceSince(long since) {
    int index = timeline.indexAt(since);
    return index < 0
        || (state.index() >= index
            && state.definition().version() >= timeline.step(index).definition().version());
  }

  /** Whether the rows that were written past the log are right too, while the source is at rest. */
  boolean hasHealed() {
    return timeline.planted().isEmpty()
        || difference(state.atEnd(), contents.lines(TableMode.MIRROR), Set.of()) == null;
  }

  boolean uses(String location) {
    return filesOfSnapshots.values().stream().anyMatch(files -> files.contains(location));
  }

  /** The checkpoint no longer keeps the log for this table, and has said why. */
  void excuseGap() {
    mayHaveGap = true;
  }

  void landed(TableMetadata table) {
    long next = Long.parseLong(table.properties().get(POSITION));
    long nextEpoch = Long.parseLong(table.properties().get(EPOCH));
    Snapshot head = table.currentSnapshot();
    trace.note("%s lands at %d: %s".formatted(name(), next, describe(table)));
    trace.require(next >= position, () -> name() + " went back from position " + position);
    trace.require(nextEpoch >= epoch, () -> name() + " went back to an older owner");
    boolean newHead = last == null || head.snapshotId() != last.currentSnapshot().snapshotId();
    if (newHead) {
      checkDescent(table, next);
    }
    if (filesOfSnapshots.keySet().removeIf(id -> table.snapshot(id) == null)) {
      trace.count(CoverageGoal.EXPIRY);
    }
    boolean newRows = newHead || table.currentSchemaId() != last.currentSchemaId();
    if (newRows) {
      contents = reader.read(table);
      checkFiles(head);
    }
    boolean gapMarked =
        last != null
            && !Objects.equals(last.properties().get(LAST_GAP), table.properties().get(LAST_GAP));
    if (gapMarked) {
      trace.count(CoverageGoal.GAP_MARKED);
    }
    if (newRows || next != position) {
      checkRows(next, gapMarked);
    }
    last = table;
    position = next;
    epoch = nextEpoch;
  }

  private String name() {
    return timeline.name().table();
  }

  private String describe(TableMetadata table) {
    Snapshot head = table.currentSnapshot();
    if (last == null || last.snapshot(head.snapshotId()) == null) {
      return head.operation() + " " + head.sequenceNumber();
    }
    return table.snapshots().size() + " snapshots, schema " + table.currentSchemaId();
  }

  /** The head is the only snapshot that is read, so no other may be new. */
  private void checkDescent(TableMetadata table, long next) {
    Snapshot head = table.currentSnapshot();
    Long parent = last == null ? null : last.currentSnapshot().snapshotId();
    trace.require(
        Objects.equals(parent, head.parentId()),
        () -> name() + " has a head that does not follow the last");
    if (!head.summary().containsKey(OtherEngine.MARK)) {
      trace.require(
          Long.toString(next).equals(head.summary().get(POSITION)),
          () -> name() + " has a snapshot whose position is not the table's");
      if (DataOperations.REPLACE.equals(head.operation())) {
        trace.count(CoverageGoal.COMPACTION);
      }
    }
  }

  private void checkFiles(Snapshot head) {
    Set<String> files = new HashSet<>(Set.of(head.manifestListLocation()));
    head.allManifests(io).forEach(manifest -> files.add(manifest.path()));
    for (FileScanTask task : contents.files().keySet()) {
      files.add(task.file().location());
      for (DeleteFile deletes : task.deletes()) {
        files.add(deletes.location());
        if (deletes.content() == FileContent.EQUALITY_DELETES) {
          trace.count(CoverageGoal.EQUALITY_DELETE);
          continue;
        }
        trace.count(
            ContentFileUtil.isDV(deletes)
                ? CoverageGoal.DELETION_VECTOR
                : CoverageGoal.POSITION_DELETE_FILE);
        if (DataOperations.REPLACE.equals(head.operation())
            && task.file().fileSequenceNumber() == head.sequenceNumber()) {
          trace.count(CoverageGoal.LATE_DELETES_CARRIED);
        }
      }
    }
    filesOfSnapshots.put(head.snapshotId(), files);
    trace.require(
        files.stream().allMatch(store::has), () -> name() + " has a snapshot with a missing file");
  }

  private void checkRows(long next, boolean gapMarked) {
    trace.count(CoverageGoal.SNAPSHOT_CHECKED);
    List<String> lines = contents.lines(timeline.plan().mode());
    List<String> differences = new ArrayList<>();
    // A soft-delete table also has a gap when it is replaced, or cannot follow a change.
    boolean excused = mayHaveGap || timeline.plan().mode() == TableMode.SOFT_DELETE;
    for (ExpectedTable candidate : state.successors(position, next, gapMarked && excused)) {
      String difference = difference(candidate, lines, timeline.planted());
      if (difference == null) {
        state = candidate;
        if (lines.stream().anyMatch(line -> line.startsWith(ExpectedTable.REPAIR))) {
          trace.count(CoverageGoal.HISTORY_REPAIR);
        }
        return;
      }
      differences.add("against step " + candidate.index() + ", " + difference);
    }
    trace.violate(
        "%s is not a true state at %d: %s".formatted(name(), next, String.join("; ", differences)),
        null);
  }

  /** Null if there is none. */
  private String difference(ExpectedTable expected, List<String> actual, Set<String> excusedIds) {
    if (!expected.columns().equals(contents.columns())) {
      return "columns " + contents.columns() + " for " + expected.columns();
    }
    List<String> wanted = expected.lines();
    Map<String, Integer> surplus = new HashMap<>();
    actual.forEach(line -> surplus.merge(line, 1, Integer::sum));
    wanted.forEach(line -> surplus.merge(line, -1, Integer::sum));
    surplus.values().removeIf(count -> count == 0);
    excusedIds.forEach(id -> surplus.keySet().removeIf(line -> line.startsWith("[" + id + ",")));
    if (surplus.isEmpty()) {
      boolean ordered = timeline.plan().mode() != TableMode.HISTORY || wanted.equals(actual);
      return ordered ? null : "events are out of order";
    }
    return "extra rows " + some(surplus, 1) + " and missing rows " + some(surplus, -1);
  }

  private static List<String> some(Map<String, Integer> surplus, int sign) {
    return surplus.keySet().stream()
        .filter(line -> surplus.get(line) * sign > 0)
        .sorted()
        .limit(ROWS_SHOWN)
        .toList();
  }
}
