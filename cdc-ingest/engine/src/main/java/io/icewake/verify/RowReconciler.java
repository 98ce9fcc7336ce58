package io.icewake.verify;

import static java.util.Objects.requireNonNull;

import io.icewake.verify.RowDifference.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes sorted digests, works out what the mirror will hold for each key once the changes in flight
 * have reached it, and compares that with the source.
 *
 * <p>Only one thing ties a key to another: a change of key that leaves a large value untouched. The
 * old key's cells are kept, and the new key's verdict waits for the end. {@link ChangeDigester}
 * caps the number of those.
 */
final class RowReconciler {
  private final RowDigester digester;
  private final List<BitSet> deletesOfFile;
  private final Set<Long> moves;
  private final int listed;
  private final Map<Kind, Long> totals = new EnumMap<>(Kind.class);
  private final List<RowDifference> differences = new ArrayList<>();
  private final TreeMap<Long, long[]> movedRows = new TreeMap<>();
  private final List<Runnable> deferred = new ArrayList<>();

  private long unsettledKeys;
  private long archivedRows;

  // The key at hand.
  private final BitSet deletedBy = new BitSet();
  private byte @Nullable [] key;
  private boolean unsettled;
  private boolean archived;
  private long mirrorRows;
  private long sourceRows;
  private long duplicates;
  private long lastSequence = -1;
  private long[] mirror = RowDigest.NO_CELLS;
  private long[] source = RowDigest.NO_CELLS;

  /**
   * Starts with no key.
   *
   * @param deletesOfFile for each data file, the equality delete files that apply to it
   * @param moves the {@link RowDigester#movedBy} cells that digests may hold
   * @param listed the most differences to keep
   */
  RowReconciler(RowDigester digester, List<BitSet> deletesOfFile, Set<Long> moves, int listed) {
    this.digester = digester;
    this.deletesOfFile = deletesOfFile;
    this.moves = moves;
    this.listed = listed;
  }

  void accept(RowDigest digest) {
    if (!Arrays.equals(digest.key(), key)) {
      endKey();
      key = digest.key();
    }
    switch (digest.origin()) {
      case EQUALITY_DELETE -> deletedBy.set((int) digest.order());
      case MIRROR -> store(digest);
      case HISTORY -> {
        duplicates += digest.order() == lastSequence ? 1 : 0;
        if (digest.order() != lastSequence) {
          apply(digest);
        }
        lastSequence = digest.order();
      }
      case LOG -> {
        long move = RowDigester.movedBy(digest.order());
        if (digest.isRemoval() && moves.contains(move)) {
          movedRows.put(move, mirror);
        }
        apply(digest);
      }
      case UNSETTLED -> unsettled = true;
      case ARCHIVED -> archived = true;
      case SOURCE -> {
        sourceRows++;
        source = digest.cells();
      }
    }
  }

  /** Gives the last verdicts. Call it once, after the last digest. */
  TableReport.Totals finish() {
    endKey();
    // A moved row refers only to earlier moves.
    movedRows.replaceAll((move, cells) -> resolved(cells));
    deferred.forEach(Runnable::run);
    return new TableReport.Totals(
        totals.getOrDefault(Kind.MISSING, 0L),
        totals.getOrDefault(Kind.EXTRA, 0L),
        totals.getOrDefault(Kind.DIFFERENT, 0L),
        totals.getOrDefault(Kind.DUPLICATE, 0L));
  }

  /** How many keys were left out, since they changed while the source was read. */
  long unsettledKeys() {
    return unsettledKeys;
  }

  /** How many rows only the mirror has, by right. */
  long archivedRows() {
    return archivedRows;
  }

  List<RowDifference> differences() {
    return List.copyOf(differences);
  }

  private void store(RowDigest row) {
    if (deletedBy.intersects(deletesOfFile.get((int) row.order()))) {
      return;
    }
    if (digester.isKeyed() && mirrorRows > 0) {
      duplicates++;
    }
    apply(row);
  }

  private void apply(RowDigest change) {
    if (!digester.isKeyed()) {
      mirrorRows += change.isRemoval() ? -1 : 1;
      return;
    }
    long[] cells = change.cells();
    for (int i = 0; i < cells.length; i++) {
      if (cells[i] == RowDigester.UNCHANGED) {
        if (mirrorRows == 0) {
          // The row is missing, and this change cannot make up for it.
          return;
        }
        cells[i] = mirror[i];
      }
    }
    mirror = cells;
    mirrorRows = change.isRemoval() ? 0 : 1;
  }

  private void endKey() {
    if (key == null) {
      return;
    }
    if (duplicates > 0) {
      report(Kind.DUPLICATE, key, List.of(), duplicates);
    }
    if (unsettled) {
      unsettledKeys++;
    } else if (archived && mirrorRows > sourceRows) {
      archivedRows += mirrorRows - sourceRows;
    } else if (mirrorRows != sourceRows) {
      Kind kind = mirrorRows < sourceRows ? Kind.MISSING : Kind.EXTRA;
      report(kind, key, List.of(), Math.abs(mirrorRows - sourceRows));
    } else if (digester.isKeyed() && duplicates == 0 && !Arrays.equals(mirror, source)) {
      if (Arrays.stream(mirror).anyMatch(RowDigester::isMoved)) {
        compareLater(key, mirror, source);
      } else {
        compare(key, mirror, source);
      }
    }
    deletedBy.clear();
    unsettled = false;
    archived = false;
    mirrorRows = 0;
    sourceRows = 0;
    duplicates = 0;
    lastSequence = -1;
    mirror = RowDigest.NO_CELLS;
    source = RowDigest.NO_CELLS;
  }

  /** Where the moved row was missing, the cell stays one that equals no value. */
  private long[] resolved(long[] cells) {
    long[] resolved = cells.clone();
    for (int i = 0; i < cells.length; i++) {
      if (RowDigester.isMoved(cells[i])) {
        long[] moved = requireNonNull(movedRows.get(cells[i]));
        resolved[i] = moved.length == 0 ? RowDigester.UNCHANGED : moved[i];
      }
    }
    return resolved;
  }

  private void compareLater(byte[] at, long[] mirrored, long[] original) {
    deferred.add(() -> compare(at, resolved(mirrored), original));
  }

  private void compare(byte[] at, long[] mirrored, long[] original) {
    List<String> columns =
        IntStream.range(0, mirrored.length)
            .filter(i -> mirrored[i] != original[i])
            .mapToObj(i -> digester.columns().get(i).name())
            .toList();
    if (!columns.isEmpty()) {
      report(Kind.DIFFERENT, at, columns, 1);
    }
  }

  private void report(Kind kind, byte[] at, List<String> columns, long rows) {
    totals.merge(kind, rows, Long::sum);
    if (differences.size() < listed) {
      differences.add(new RowDifference(kind, digester.describe(at), columns, rows));
    }
  }
}
