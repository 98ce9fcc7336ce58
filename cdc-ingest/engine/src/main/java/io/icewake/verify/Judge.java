package io.icewake.verify;

import static java.util.Objects.requireNonNull;

import io.icewake.verify.Difference.Kind;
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
 * Hears sorted facts, works out what the mirror will hold for each key once the changes in flight
 * have reached it, and sets that against the source.
 *
 * <p>Only one thing ties a key to another: a change of key that leaves a large value untouched. The
 * old key's cells are kept, and the new key's verdict waits for the end. {@link Overlay} caps the
 * number of those.
 */
final class Judge {
  private final Digests digests;
  private final List<BitSet> deletesOfFile;
  private final Set<Long> moves;
  private final int listed;
  private final Map<Kind, Long> totals = new EnumMap<>(Kind.class);
  private final List<Difference> differences = new ArrayList<>();
  private final TreeMap<Long, long[]> movedRows = new TreeMap<>();
  private final List<Waiting> waiting = new ArrayList<>();

  // The key at hand.
  private final BitSet hiddenBy = new BitSet();
  private byte @Nullable [] key;
  private long mirrorRows;
  private long sourceRows;
  private long duplicates;
  private long lastSequence = -1;
  private long[] mirror = Fact.NO_CELLS;
  private long[] source = Fact.NO_CELLS;

  private record Waiting(Fact mirror, Fact source) {}

  /**
   * Starts with no key.
   *
   * @param deletesOfFile for each data file, the equality delete files that apply to it
   * @param moves the {@link Digests#movedBy} cells that facts may hold
   * @param listed the most differences to keep
   */
  Judge(Digests digests, List<BitSet> deletesOfFile, Set<Long> moves, int listed) {
    this.digests = digests;
    this.deletesOfFile = deletesOfFile;
    this.moves = moves;
    this.listed = listed;
  }

  void hear(Fact fact) {
    if (!Arrays.equals(fact.key(), key)) {
      endKey();
      key = fact.key();
    }
    switch (fact.kind()) {
      case HIDDEN -> hiddenBy.set((int) fact.order());
      case STORED -> store(fact);
      case RECORDED -> {
        duplicates += fact.order() == lastSequence ? 1 : 0;
        if (fact.order() != lastSequence) {
          apply(fact);
        }
        lastSequence = fact.order();
      }
      case CHANGED -> {
        long move = Digests.movedBy(fact.order());
        if (fact.isRemoval() && moves.contains(move)) {
          movedRows.put(move, mirror);
        }
        apply(fact);
      }
      case SOURCE -> {
        sourceRows++;
        source = fact.cells();
      }
    }
  }

  /** Gives the last verdicts. Call it once, after the last fact. */
  TableReport.Totals finish() {
    endKey();
    // A moved row refers only to earlier moves.
    movedRows.replaceAll((move, cells) -> resolved(cells));
    for (Waiting row : waiting) {
      compare(row.mirror.key(), resolved(row.mirror.cells()), row.source.cells());
    }
    return new TableReport.Totals(
        totals.getOrDefault(Kind.MISSING, 0L),
        totals.getOrDefault(Kind.EXTRA, 0L),
        totals.getOrDefault(Kind.DIFFERENT, 0L),
        totals.getOrDefault(Kind.DUPLICATE, 0L));
  }

  List<Difference> differences() {
    return List.copyOf(differences);
  }

  private void store(Fact row) {
    if (hiddenBy.intersects(deletesOfFile.get((int) row.order()))) {
      return;
    }
    if (digests.isKeyed() && mirrorRows > 0) {
      duplicates++;
    }
    apply(row);
  }

  private void apply(Fact change) {
    if (!digests.isKeyed()) {
      mirrorRows += change.isRemoval() ? -1 : 1;
      return;
    }
    long[] cells = change.cells();
    for (int i = 0; i < cells.length; i++) {
      if (cells[i] == Digests.UNCHANGED) {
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
    if (mirrorRows != sourceRows) {
      Kind kind = mirrorRows < sourceRows ? Kind.MISSING : Kind.EXTRA;
      report(kind, key, List.of(), Math.abs(mirrorRows - sourceRows));
    } else if (digests.isKeyed() && duplicates == 0 && !Arrays.equals(mirror, source)) {
      if (Arrays.stream(mirror).anyMatch(Digests::isMoved)) {
        waiting.add(
            new Waiting(
                new Fact(key, Fact.Kind.CHANGED, 0, mirror),
                new Fact(key, Fact.Kind.SOURCE, 0, source)));
      } else {
        compare(key, mirror, source);
      }
    }
    hiddenBy.clear();
    mirrorRows = 0;
    sourceRows = 0;
    duplicates = 0;
    lastSequence = -1;
    mirror = Fact.NO_CELLS;
    source = Fact.NO_CELLS;
  }

  /** Where the moved row was missing, the cell stays one that equals no value. */
  private long[] resolved(long[] cells) {
    long[] resolved = cells.clone();
    for (int i = 0; i < cells.length; i++) {
      if (Digests.isMoved(cells[i])) {
        long[] moved = requireNonNull(movedRows.get(cells[i]));
        resolved[i] = moved.length == 0 ? Digests.UNCHANGED : moved[i];
      }
    }
    return resolved;
  }

  private void compare(byte[] at, long[] mirrored, long[] original) {
    List<String> columns =
        IntStream.range(0, mirrored.length)
            .filter(i -> mirrored[i] != original[i])
            .mapToObj(i -> digests.columns().get(i).name())
            .toList();
    if (!columns.isEmpty()) {
      report(Kind.DIFFERENT, at, columns, 1);
    }
  }

  private void report(Kind kind, byte[] at, List<String> columns, long rows) {
    totals.merge(kind, rows, Long::sum);
    if (differences.size() < listed) {
      differences.add(new Difference(kind, digests.describe(at), columns, rows));
    }
  }
}
