package io.icewake.postgres.snapshot;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.DescribedTable;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.RelationColumns;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.snapshot.TableHeaps.Heap;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import io.icewake.text.Json;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Splits a table into chunks, and finds an earlier scan's chunks again.
 *
 * <p>Rows in key order make the smallest index and files with narrow bounds, and a range of keys
 * outlasts a rewrite. They are cheap to get if the table lies on disk in about that order, which a
 * sample shows. Any other table is read in ranges of pages.
 */
final class CopyChunkPlanner {
  private static final long CHUNK_BYTES = 100L << 20;
  private static final long MOST_CHUNKS = 1000;
  private static final long SMALL_BYTES = 4L << 20;

  /** For a heap of several relations, since each bookmark lists them all. */
  private static final int MOST_ROUNDS = 2;

  private static final int SAMPLE_PAGES = 200;
  private static final int SAMPLE_PAGES_PER_CHUNK = 4;

  /** A range with the heap that has its rows in this scan. */
  record Part(Heap heap, CopyRange range) {}

  /** The stored form of a chunk. */
  private record ChunkBookmark(@Nullable String table, List<CopyRange> ranges) {}

  private record Sampled(long key, long page) {}

  private final String tableId;
  private final TableHeaps heaps;
  private final int threads;
  private final Optional<PgAttribute> integerKey;

  /** No range has the values of a confidential column for bounds. */
  CopyChunkPlanner(
      DescribedTable table, TableHeaps heaps, int threads, Predicate<String> confidential) {
    this.tableId = table.table().id();
    this.heaps = heaps;
    this.threads = threads;
    RelationColumns columns = table.definition().columns();
    this.integerKey =
        columns.key().size() == 1
            ? columns
                .find(columns.key().get(0))
                .filter(key -> isInteger(key) && !confidential.test(key.name()))
            : Optional.empty();
  }

  /**
   * At least one chunk. Small partitions share one, so that they do not make a small file each.
   *
   * @param filtered whether the heaps may leave out most rows, so that only pages bound a statement
   */
  List<List<Part>> plan(Connection connection, List<Heap> some, boolean filtered)
      throws SQLException {
    long total = some.stream().mapToLong(Heap::bytes).sum();
    long rounds = divideUp(total, Math.max(CHUNK_BYTES, total / MOST_CHUNKS) * threads);
    if (some.stream().anyMatch(heap -> heap.files().size() > 1)) {
      rounds = Math.min(rounds, MOST_ROUNDS);
    }
    long target = total <= SMALL_BYTES ? SMALL_BYTES : divideUp(total, rounds * threads);

    List<List<Part>> chunks = new ArrayList<>();
    List<Part> shared = new ArrayList<>();
    long sharedBytes = 0;
    for (Heap heap : some) {
      if (heap.pages() == 0) {
        continue;
      }
      if (heap.bytes() > target) {
        split(connection, heap, (int) divideUp(heap.bytes(), target), filtered)
            .forEach(part -> chunks.add(List.of(part)));
        continue;
      }
      if (sharedBytes + heap.bytes() > target) {
        chunks.add(List.copyOf(shared));
        shared.clear();
        sharedBytes = 0;
      }
      shared.addAll(split(connection, heap, 1, filtered));
      sharedBytes += heap.bytes();
    }
    if (!shared.isEmpty() || chunks.isEmpty()) {
      chunks.add(shared);
    }
    return chunks;
  }

  String bookmark(List<Part> chunk) {
    return Json.write(new ChunkBookmark(tableId, chunk.stream().map(Part::range).toList()));
  }

  /**
   * The chunks of some bookmarks, without the partitions that have gone. A heap whose ranges no
   * longer tell is planned anew if none of it was read.
   */
  Optional<List<List<Part>>> resume(Connection connection, List<String> bookmarks)
      throws SQLException {
    List<List<Part>> chunks = new ArrayList<>();
    Map<Set<Long>, Heap> found = new HashMap<>();
    Map<Set<Long>, List<CopyRange>> moved = new HashMap<>();
    for (String text : bookmarks) {
      ChunkBookmark bookmark = Json.read(text, ChunkBookmark.class, "the progress of a copy");
      if (!tableId.equals(bookmark.table())) {
        return Optional.empty();
      }
      List<Part> chunk = new ArrayList<>();
      for (CopyRange range : bookmark.ranges()) {
        Set<Long> left = new LinkedHashSet<>(range.files().keySet());
        left.retainAll(heaps.oids());
        if (left.isEmpty()) {
          continue;
        }
        Heap heap = found.containsKey(left) ? found.get(left) : heaps.together(connection, left);
        found.put(left, heap);
        if (stillTells(range, heap)) {
          chunk.add(part(heap, range.byKey(), range.from(), range.until(), range.last()));
        } else {
          moved.computeIfAbsent(left, any -> new ArrayList<>()).add(range);
        }
      }
      if (!chunk.isEmpty()) {
        chunks.add(chunk);
      }
    }
    if (!moved.values().stream().allMatch(CopyChunkPlanner::coverHeap)) {
      return Optional.empty();
    }
    if (!moved.isEmpty() || chunks.isEmpty()) {
      chunks.addAll(plan(connection, moved.keySet().stream().map(found::get).toList(), false));
    }
    return Optional.of(chunks);
  }

  /** A rewrite moves rows to other pages, and with a USING clause it may give them other keys. */
  private boolean stillTells(CopyRange range, Heap heap) {
    boolean sameFiles = range.files().entrySet().containsAll(heap.files().entrySet());
    return range.byKey()
        ? integerKey
            .filter(key -> key.number() == range.key())
            .filter(key -> sameFiles || key.version() == range.keyVersion())
            .isPresent()
        : sameFiles;
  }

  private static boolean coverHeap(List<CopyRange> ranges) {
    ranges.sort(
        Comparator.comparing(
            CopyRange::from, Comparator.nullsFirst(Comparator.<Long>naturalOrder())));
    Long reached = null;
    for (CopyRange range : ranges) {
      if (!Objects.equals(range.from(), reached)) {
        return false;
      }
      reached = range.until();
    }
    return ranges.get(ranges.size() - 1).last();
  }

  private List<Part> split(Connection connection, Heap heap, int parts, boolean filtered)
      throws SQLException {
    if (integerKey.isPresent() && !filtered) {
      if (parts == 1 && heap.bytes() <= SMALL_BYTES) {
        return List.of(part(heap, true, null, null, true));
      }
      String key = PgSql.identifier(integerKey.get().name());
      List<Sampled> sample = sample(connection, heap, key, parts);
      if (sample.size() >= parts && isClustered(sample)) {
        String query = "SELECT max(%s)::int8 FROM %s".formatted(key, heap.rows());
        long greatest = Queries.one(connection, query, row -> row.getLong(1));
        Long end = greatest == Long.MAX_VALUE ? null : greatest + 1;
        return parts(
            heap, true, parts, i -> sample.get((int) (i * sample.size() / parts)).key(), end);
      }
    }
    return parts(heap, false, parts, i -> i * heap.pages() / parts, heap.pages());
  }

  /** The rows of some pages, in key order. */
  private static List<Sampled> sample(Connection connection, Heap heap, String key, int parts)
      throws SQLException {
    double wanted = Math.max(SAMPLE_PAGES, (double) parts * SAMPLE_PAGES_PER_CHUNK);
    double percent = Math.min(100, 100 * wanted / heap.pages());
    String query =
        "SELECT %s::int8, (ctid::text::point)[0]::int8 FROM %s TABLESAMPLE SYSTEM (%s) REPEATABLE (0) WHERE %s"
            .formatted(key, heap.from(), percent, heap.filter());
    List<Sampled> sample =
        Queries.list(connection, query, row -> new Sampled(row.getLong(1), row.getLong(2)));
    sample.sort(Comparator.comparingLong(Sampled::key));
    return sample;
  }

  /** Whether reading in key order mostly stays on a page. */
  private static boolean isClustered(List<Sampled> sample) {
    long pages = sample.stream().mapToLong(Sampled::page).distinct().count();
    long moves =
        IntStream.range(1, sample.size())
            .filter(i -> sample.get(i).page() != sample.get(i - 1).page())
            .count();
    return moves <= pages + sample.size() / 5;
  }

  /** The first range is open, so together they have every row whatever the bounds between them. */
  private List<Part> parts(
      Heap heap, boolean byKey, int count, LongFunction<Long> start, @Nullable Long end) {
    List<Part> parts = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      boolean last = i == count - 1;
      Long from = i == 0 ? null : start.apply(i);
      parts.add(part(heap, byKey, from, last ? end : start.apply(i + 1L), last));
    }
    return parts;
  }

  private Part part(
      Heap heap, boolean byKey, @Nullable Long from, @Nullable Long until, boolean last) {
    Optional<PgAttribute> key = integerKey.filter(any -> byKey);
    int number = key.map(PgAttribute::number).orElse(0);
    long version = key.map(PgAttribute::version).orElse(0L);
    return new Part(heap, new CopyRange(heap.files(), number, version, from, until, last));
  }

  private static boolean isInteger(PgAttribute attribute) {
    return attribute.type().equals(PgType.of(Kind.INT))
        || attribute.type().equals(PgType.of(Kind.LONG));
  }

  private static long divideUp(long amount, long unit) {
    return (amount + unit - 1) / unit;
  }
}
