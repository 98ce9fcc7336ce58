package io.icewake.postgres.snapshot;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.snapshot.CopyChunkPlanner.Part;
import io.icewake.postgres.snapshot.TableHeaps.Heap;
import io.icewake.source.SourceSnapshot;
import io.icewake.writer.RowBuilder;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;

/**
 * Some ranges, read in short statements. Each takes a number of pages, or of rows in key order,
 * that follows from the bytes and the time of the one before.
 */
final class RangeChunk implements SourceSnapshot.Chunk {
  private static final long PAGE_BYTES = 8192;
  private static final long GUESSED_ROW_BYTES = 256;
  private static final Duration LONGEST_STATEMENT = Duration.ofMillis(250);

  /**
   * A first statement is meant to be this much too small, and the next this much larger at most.
   */
  private static final int GROWTH = 8;

  private final CopyChunkPlanner planner;
  private final CopyReader reader;
  private final List<Part> parts;

  RangeChunk(CopyChunkPlanner planner, CopyReader reader, List<Part> parts) {
    this.planner = planner;
    this.reader = reader;
    this.parts = parts;
  }

  @Override
  public Optional<String> bookmark() {
    return Optional.of(planner.bookmark(parts));
  }

  @Override
  public void readInto(RowBuilder rows) {
    read(rows, () -> false, false);
  }

  @Override
  public Optional<SourceSnapshot.Chunk> readUntil(RowBuilder rows, BooleanSupplier pause) {
    List<Part> left = read(rows, () -> pause.getAsBoolean() || reader.isAwaited(), true);
    return left.isEmpty() ? Optional.empty() : Optional.of(new RangeChunk(planner, reader, left));
  }

  /** Returns what is left. */
  private List<Part> read(RowBuilder rows, BooleanSupplier stop, boolean yielding) {
    Deque<Part> left = new ArrayDeque<>(parts);
    long size = 0;
    while (!left.isEmpty()) {
      Part part = left.remove();
      size = size == 0 ? firstSize(part) : size;
      CopyReader.Outcome outcome;
      OptionalLong next;
      if (part.range().byKey()) {
        outcome = reader.read(ScanPlan.KEY_ORDER, keys(part), size, rows, yielding);
        next =
            outcome.lastKey().stream()
                .filter(key -> key < Long.MAX_VALUE)
                .map(key -> key + 1)
                .findAny();
      } else {
        size = Math.min(size, Math.max(1, reader.statementBytes() / PAGE_BYTES));
        long from = requireNonNullElse(part.range().from(), 0L);
        long end = Math.min(requireNonNull(part.range().until()), part.heap().pages());
        long until = Math.min(from + size, end);
        outcome = reader.read(ScanPlan.PAGES, pages(part.heap(), from, until), 0, rows, yielding);
        next = until < end ? OptionalLong.of(until) : OptionalLong.empty();
      }
      next.ifPresent(start -> left.push(new Part(part.heap(), part.range().startingAt(start))));
      size = next.isPresent() ? nextSize(size, outcome) : 0;
      if (stop.getAsBoolean()) {
        break;
      }
    }
    return List.copyOf(left);
  }

  private String keys(Part part) {
    String key = PgSql.identifier(reader.key().name());
    CopyRange range = part.range();
    return part.heap().rows()
        + (range.from() == null ? "" : " AND " + key + " >= '" + range.from() + "'::int8")
        + (range.until() == null ? "" : " AND " + key + " < '" + range.until() + "'::int8")
        + " ORDER BY "
        + key;
  }

  private static String pages(Heap heap, long from, long until) {
    return heap.rows() + " AND ctid >= '(" + from + ",0)'::tid AND ctid < '(" + until + ",0)'::tid";
  }

  /** Large values make a heap larger than its pages. */
  private long firstSize(Part part) {
    Heap heap = part.heap();
    long weight = Math.max(1, heap.bytes() / (Math.max(1, heap.pages()) * PAGE_BYTES));
    long unitBytes = weight * (part.range().byKey() ? GUESSED_ROW_BYTES : PAGE_BYTES);
    return Math.max(1, reader.statementBytes() / GROWTH / unitBytes);
  }

  /** Slowness shrinks a statement only so far, since the network's delay is in each one. */
  private long nextSize(long size, CopyReader.Outcome last) {
    double byBytes = (double) reader.statementBytes() / Math.max(1, last.bytes());
    double byTime = (double) LONGEST_STATEMENT.toNanos() / Math.max(1, last.nanos());
    double factor = Math.min(byBytes, Math.max(byTime, byBytes / GROWTH));
    return Math.max(1, Math.round(size * Math.min(GROWTH, factor)));
  }
}
