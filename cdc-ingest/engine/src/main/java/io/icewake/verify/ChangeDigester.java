package io.icewake.verify;

import io.icewake.writer.RowChange;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Turns the changes in flight into facts. */
final class ChangeDigester {
  private static final int MOVE_OVERHEAD = 400;

  private final RowDigester digester;
  private final DigestSorter facts;
  private final long memoryBytes;
  private final Set<Long> moves = new HashSet<>();
  private long movedBytes;
  private long changes;
  private boolean truncated;

  /** Starts with an empty sorter, which a truncate empties again. */
  ChangeDigester(RowDigester digester, DigestSorter facts, long memoryBytes) {
    this.digester = digester;
    this.facts = facts;
    this.memoryBytes = memoryBytes;
  }

  /** Takes a change in the shape of the digests. */
  void apply(RowChange change) {
    changes++;
    if (change instanceof RowChange.Insert insert) {
      add(digester.key(insert.row()), digester.cells(insert.row()));
    } else if (change instanceof RowChange.Update update) {
      update(update);
    } else if (change instanceof RowChange.Delete delete) {
      add(digester.key(delete.before()), RowDigest.NO_CELLS);
    } else {
      facts.clear();
      moves.clear();
      movedBytes = 0;
      truncated = true;
    }
  }

  long changes() {
    return changes;
  }

  /** Whether none of the mirror's rows will be left. */
  boolean isTruncated() {
    return truncated;
  }

  /** The {@link RowDigester#movedBy} cells that the facts hold. */
  Set<Long> moves() {
    return moves;
  }

  private void update(RowChange.Update update) {
    byte[] key = digester.key(update.row());
    long[] cells = digester.cells(update.row());
    @Nullable Object[] before = update.before();
    byte[] oldKey = before == null ? key : digester.key(before);
    if (!Arrays.equals(oldKey, key)) {
      add(oldKey, RowDigest.NO_CELLS);
      referToMovedRow(key, cells);
      add(key, cells);
    } else if (digester.isKeyed()) {
      add(key, cells);
    }
  }

  private void referToMovedRow(byte[] key, long[] cells) {
    long move = RowDigester.movedBy(changes);
    for (int i = 0; i < cells.length; i++) {
      if (cells[i] == RowDigester.UNCHANGED) {
        cells[i] = move;
        if (moves.add(move)) {
          movedBytes += MOVE_OVERHEAD + key.length + 3L * Long.BYTES * cells.length;
        }
      }
    }
    if (movedBytes > memoryBytes) {
      throw NotComparableException.untilCopied(
          "more rows with large values have changed their key than fit in memory");
    }
  }

  private void add(byte[] key, long[] cells) {
    facts.add(new RowDigest(key, RowDigest.Origin.CHANGED, changes, cells));
  }
}
