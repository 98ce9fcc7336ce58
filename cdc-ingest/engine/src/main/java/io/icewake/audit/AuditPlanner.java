package io.icewake.audit;

import io.icewake.replication.SliceWindow;
import io.icewake.source.SliceReader;
import io.icewake.spool.SliceCodec;
import io.icewake.text.Units;
import io.icewake.verify.MirrorKeys;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Cuts one table into the slices of a round, each in pieces that have a digest of their own.
 *
 * <p>Where the source orders the key as Iceberg does, a piece is a range of keys. Otherwise the two
 * sides cannot agree on a range, so a piece is a list of keys: first the source's, which finds
 * missing and different rows, and then the mirror's, which finds extra ones. A table that has no
 * key to go by is one piece. One thread uses it at a time.
 */
final class AuditPlanner implements AutoCloseable {
  private static final int FIRST_ROWS = 2_000;
  private static final int FEWEST_ROWS = 32;
  private static final int MOST_ROWS = 64_000;
  private static final int MOST_LISTED_KEYS = 6_400;
  private static final int PIECES = 32;

  /** The source digests a table that has no key to go by in one statement. */
  private static final long MOST_ROWS_WITHOUT_KEY = 1_000_000;

  /** About how long a slice should keep the source busy. */
  static final Duration STATEMENT = Duration.ofMillis(250);

  private final Supplier<Table> mirror;
  private int sliceRows = FIRST_ROWS;
  private @Nullable MirrorKeys mirrorKeys;

  /** The cursor at which {@link #mirrorKeys} goes on. */
  private @Nullable String mirrorCursor;

  /** The last slice of the mirror's keys and its cursor, in case it must be compared again. */
  private @Nullable Plan lastListed;

  private @Nullable String lastListedAt;

  /**
   * One slice.
   *
   * @param columns the ids of those to compare
   * @param next the cursor after it; null if it ends the round
   * @param rows how far it takes the round, which has as many rows as the table
   * @param fromMirror whether its keys were read from the mirror
   */
  record Plan(
      List<Slice> pieces,
      List<Integer> columns,
      @Nullable String next,
      long rows,
      boolean fromMirror) {}

  private enum Walk {
    RANGES,
    SOURCE_KEYS,
    MIRROR_KEYS
  }

  AuditPlanner(Supplier<Table> mirror) {
    this.mirror = mirror;
  }

  int sliceRows() {
    return sliceRows;
  }

  /** Sizes the next slice by the time that the source took for the last. */
  void took(Duration time) {
    double factor = Math.min(4, (double) STATEMENT.toMillis() / Math.max(1, time.toMillis()));
    sliceRows = (int) Math.max(FEWEST_ROWS, Math.min(MOST_ROWS, sliceRows * factor));
  }

  void failed() {
    sliceRows = Math.max(FEWEST_ROWS, sliceRows / 4);
  }

  /** The slice at a cursor, of a table whose mirror has about so many rows. */
  Plan next(SliceReader source, SliceWindow table, @Nullable String cursor, long rows) {
    TableShape shape = table.shape();
    List<Column> key = shape.key().stream().map(shape.columns()::get).toList();
    List<Integer> ids = key.stream().map(Column::id).toList();
    List<Integer> columns = shape.columns().stream().map(Column::id).toList();
    Plan whole = new Plan(List.of(Slice.all()), columns, null, rows, false);
    Cursors cursors =
        new Cursors(
            key.stream().map(one -> one.id() + " " + one.type()).toList()
                + " "
                + source.ordersKeyAsIceberg());
    List<Object> stored = cursors.read(cursor);
    Walk walk =
        stored.isEmpty()
            ? source.ordersKeyAsIceberg() ? Walk.RANGES : Walk.SOURCE_KEYS
            : Walk.valueOf((String) stored.get(0));
    List<Object> after = stored.isEmpty() ? stored : stored.subList(1, stored.size());
    if (walk == Walk.MIRROR_KEYS) {
      return ofMirrorKeys(ids, cursor, after, cursors);
    }
    int step = walk == Walk.RANGES ? sliceRows / PIECES : 1;
    int count = walk == Walk.RANGES ? PIECES : Math.min(sliceRows, MOST_LISTED_KEYS);
    // A hashed column has a negative id, and the source cannot find a row by its hash.
    boolean usable = !ids.isEmpty() && ids.stream().allMatch(id -> id > 0);
    List<List<Object>> keys = usable ? source.keysAfter(after, step, count).orElse(null) : null;
    if (keys == null && rows > MOST_ROWS_WITHOUT_KEY) {
      throw new NotAuditableException(
          "it has over %s, and no key by which the source can read a part of it"
              .formatted(Units.count(MOST_ROWS_WITHOUT_KEY, "row")));
    }
    boolean last = keys == null || keys.size() < count;
    if (keys == null || (walk == Walk.SOURCE_KEYS && last && after.isEmpty())) {
      return whole;
    }
    if (walk == Walk.SOURCE_KEYS) {
      String next =
          last
              ? cursors.write(Walk.MIRROR_KEYS, List.of())
              : cursors.write(walk, keys.get(count - 1));
      return new Plan(listed(ids, keys), columns, next, keys.size() / 2, false);
    }
    List<Slice> pieces = new ArrayList<>();
    List<Object> from = after;
    for (List<Object> until : keys) {
      pieces.add(new Slice.Range(ids, from, until));
      from = until;
    }
    if (last) {
      pieces.add(new Slice.Range(ids, from, List.of()));
    }
    return new Plan(
        pieces, columns, last ? null : cursors.write(walk, from), (long) step * keys.size(), false);
  }

  @Override
  public synchronized void close() {
    if (mirrorKeys != null) {
      mirrorKeys.close();
    }
    mirrorKeys = null;
    lastListed = null;
  }

  private Plan ofMirrorKeys(
      List<Integer> ids, @Nullable String cursor, List<Object> after, Cursors cursors) {
    if (lastListed != null && Objects.equals(cursor, lastListedAt)) {
      return lastListed;
    }
    MirrorKeys waiting = mirrorKeys;
    if (waiting == null || !Objects.equals(cursor, mirrorCursor)) {
      close();
      waiting = new MirrorKeys(mirror.get(), after);
      mirrorKeys = waiting;
    }
    int count = Math.min(sliceRows, MOST_LISTED_KEYS);
    List<List<Object>> keys = waiting.take(count);
    mirrorCursor =
        keys.size() < count ? null : cursors.write(Walk.MIRROR_KEYS, keys.get(count - 1));
    lastListed = new Plan(listed(ids, keys), ids, mirrorCursor, keys.size() / 2, true);
    lastListedAt = cursor;
    return lastListed;
  }

  private static List<Slice> listed(List<Integer> ids, List<List<Object>> keys) {
    List<Slice> pieces = new ArrayList<>();
    int each = 1 + keys.size() / PIECES;
    for (int from = 0; from < keys.size(); from += each) {
      Set<List<@Nullable Object>> tuples = new LinkedHashSet<>();
      keys.subList(from, Math.min(keys.size(), from + each))
          .forEach(key -> tuples.add(new ArrayList<>(key)));
      pieces.add(new Slice.Values(ids, tuples));
    }
    return pieces;
  }

  /** A cursor names the key that it is for, so that the round starts again if that changes. */
  private record Cursors(String key) {
    String write(Walk walk, List<Object> after) {
      List<Object> parts = new ArrayList<>(List.of(key, walk.name()));
      parts.addAll(after);
      return SliceCodec.encodeValue(parts);
    }

    /** The walk's name and then the last key, or nothing at the start. */
    List<Object> read(@Nullable String cursor) {
      List<Object> parts = cursor == null ? List.of("") : SliceCodec.decodeValue(cursor);
      return parts.get(0).equals(key) ? parts.subList(1, parts.size()) : List.of();
    }
  }
}
