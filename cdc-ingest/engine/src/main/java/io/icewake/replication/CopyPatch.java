package io.icewake.replication;

import io.icewake.rows.ColumnTracker;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.LogEvent;
import io.icewake.source.PartitionChange;
import io.icewake.source.RowSchema;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.spool.EventSpool;
import io.icewake.writer.Load;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Brings the rows that a copy's earlier legs have read up to the snapshot of the next. For each key
 * that the log has changed in between, the log's last row takes the place of any that a chunk
 * gives.
 */
final class CopyPatch {
  private static final int KEYS_PER_READ = 500;

  private final Source source;
  private final DecidedTable start;
  private final EventSpool events;
  private final SourceTable scanned;
  private final Map<Integer, Object> initialDefaults = new HashMap<>();
  private final List<PartitionChange> partitions = new ArrayList<>();
  private final DecidedTable followed;

  /** The earlier legs' rows are of no more use. */
  static final class OutdatedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final boolean recurring;

    OutdatedException(String reason, boolean recurring) {
      super(reason, null, false, false);
      this.recurring = recurring;
    }

    /** Whether the same is likely to happen between any two legs. */
    boolean isRecurring() {
      return recurring;
    }
  }

  /** Follows the table through the events, and to the description in an open scan. */
  CopyPatch(
      Source source, TableRules rules, DecidedTable start, EventSpool events, SourceTable scanned) {
    this.source = source;
    this.start = start;
    this.events = events;
    this.scanned = scanned;
    TableDecoder decoder = source.decoder(start.table());
    replay(decoder, row -> {});
    TableShape before = decoder.table().shape();
    require(decoder.reconcile(scanned));
    initialDefaults.putAll(InitialDefaults.of(decoder, before));
    partitions.addAll(decoder.takePartitionChanges());
    require(decoder.copyWanted());
    followed =
        new DecidedTable(
            decoder.table(), new ColumnTracker(source, rules).carryOver(start, decoder));
  }

  /** The table at the snapshot, with the column ids of the earlier legs. */
  DecidedTable followed() {
    return followed;
  }

  /** By the source's id, for the columns that were added since the last leg. */
  Map<Integer, Object> initialDefaults() {
    return initialDefaults;
  }

  /** Adds what partitions have outdated since the last leg to what they had before it. */
  void outdate(UnloggedSlices slices, Slice earlier, TableShape stored) {
    String reason = "its partitions changed";
    slices.outdate(earlier, reason);
    partitions.forEach(change -> slices.take(change, stored, rows -> false));
    if (slices.outdated().equals(Slice.all())) {
      throw new OutdatedException(reason, false);
    }
  }

  /** Writes the changed keys' rows, in the shape of the table that the scan gives. */
  void write(
      SourceSnapshot.Scan scan,
      TableShape shape,
      RowMapper mapper,
      Load load,
      long bufferBytes,
      long timeMicros) {
    Batch batch = new Batch(scan, shape, mapper, load, bufferBytes, timeMicros);
    TableDecoder decoder = source.decoder(start.table());
    replay(
        decoder,
        row -> {
          RowChange change = decoder.decode(row);
          if (decoder.collision(change).isPresent()) {
            throw new OutdatedException(
                "only the source can tell that its keys are distinct", true);
          }
          batch.add(change, decoder.table().shape(), row.sizeBytes());
        });
    batch.flush();
  }

  private void replay(TableDecoder decoder, Consumer<DataChangeEvent> rows) {
    List<ForeignKey> keys = decoder.foreignKeys().map(ForeignKeyDecoder::keys).orElse(List.of());
    RowSchema schema = null;
    for (events.rewind(); !events.isEmpty(); ) {
      LogEvent event = events.take();
      TableShape before = decoder.table().shape();
      if (event instanceof DataChangeEvent row) {
        if (!row.schema().equals(schema)) {
          schema = row.schema();
          require(decoder.follow(schema));
        }
        require(decoder.inspect(row));
      } else if (event instanceof SchemaChangeEvent change) {
        require(decoder.apply(change));
        schema = null;
      } else if (event instanceof LogEvent.ParentEvent parent) {
        requireNoCascade(decoder.foreignKeys().orElseThrow(), parent.event());
      } else if (event instanceof LogEvent.Truncate) {
        throw new OutdatedException("it was truncated", false);
      }
      if (!before.equals(decoder.table().shape())) {
        initialDefaults.putAll(InitialDefaults.of(decoder, before));
      }
      if (event instanceof DataChangeEvent row && !decoder.skips(row)) {
        rows.accept(row);
      }
    }
    decoder
        .foreignKeys()
        .ifPresent(
            now ->
                require(
                    now.doubt()
                        .or(
                            () ->
                                Optional.of("its foreign keys changed")
                                    .filter(unused -> !keys.containsAll(now.keys())))));
  }

  private static void requireNoCascade(ForeignKeyDecoder keys, LogEvent.TableEvent event) {
    if (event instanceof SchemaChangeEvent change) {
      keys.applyToAncestor(change);
    } else if (event instanceof DataChangeEvent row && !keys.parentChanges(row).isEmpty()) {
      throw new OutdatedException("a foreign key has changed its rows", true);
    }
  }

  private static void require(Optional<String> divergence) {
    if (divergence.isPresent()) {
      throw new OutdatedException(divergence.get(), false);
    }
  }

  /** As many keys' last rows as fit in memory. */
  private final class Batch {
    private final SourceSnapshot.Scan scan;
    private final TableShape shape;
    private final RowMapper mapper;
    private final Load load;
    private final long bufferBytes;
    private final long timeMicros;

    /** Null for a key that has no row. */
    private final Map<List<@Nullable Object>, @Nullable Object @Nullable []> rows =
        new LinkedHashMap<>();

    private long bytes;

    Batch(
        SourceSnapshot.Scan scan,
        TableShape shape,
        RowMapper mapper,
        Load load,
        long bufferBytes,
        long timeMicros) {
      this.scan = scan;
      this.shape = shape;
      this.mapper = mapper;
      this.load = load;
      this.bufferBytes = bufferBytes;
      this.timeMicros = timeMicros;
    }

    void add(RowChange change, TableShape then, long size) {
      if (change instanceof RowChange.Insert insert) {
        put(project(insert.row(), then), null);
      } else if (change instanceof RowChange.Update update) {
        @Nullable Object[] row = project(update.row(), then);
        @Nullable Object[] before = update.before();
        put(row, rows.put(keyOf(before == null ? row : project(before, then)), null));
      } else if (change instanceof RowChange.Delete delete) {
        rows.put(keyOf(project(delete.before(), then)), null);
      }
      bytes += size;
      if (bytes > bufferBytes / 2) {
        flush();
      }
    }

    void flush() {
      if (rows.isEmpty()) {
        return;
      }
      try (Load.Patch patch = load.patch(bufferBytes / 2)) {
        Set<List<@Nullable Object>> incomplete = new LinkedHashSet<>();
        rows.forEach(
            (key, row) -> {
              if (row == null) {
                remove(key, patch);
              } else if (Arrays.asList(row).contains(Unchanged.VALUE)) {
                incomplete.add(key);
              } else {
                patch.put(mapper.map(row, timeMicros));
              }
              if (incomplete.size() == KEYS_PER_READ) {
                read(incomplete, patch);
              }
            });
        read(incomplete, patch);
        patch.finish();
      }
      rows.clear();
      bytes = 0;
    }

    /** The snapshot has the large values that the log left out. */
    private void read(Set<List<@Nullable Object>> keys, Load.Patch patch) {
      if (keys.isEmpty()) {
        return;
      }
      List<Integer> ids =
          shape.key().stream().map(at -> scanned.shape().columns().get(at).id()).toList();
      scan.chunks(new Slice.Values(ids, new LinkedHashSet<>(keys)))
          .orElseThrow(
              () -> new OutdatedException("its changed rows cannot be read by their keys", true))
          .forEach(
              chunk ->
                  chunk.read(
                      row -> {
                        if (keys.remove(keyOf(row))) {
                          patch.put(mapper.map(row, timeMicros));
                        }
                      }));
      keys.forEach(key -> remove(key, patch));
      keys.clear();
    }

    private void put(@Nullable Object[] row, @Nullable Object @Nullable [] old) {
      for (int at = 0; old != null && at < row.length; at++) {
        row[at] = row[at] instanceof Unchanged ? old[at] : row[at];
      }
      rows.put(keyOf(row), row);
    }

    private void remove(List<@Nullable Object> key, Load.Patch patch) {
      @Nullable Object[] row = new Object[shape.columns().size()];
      for (int part = 0; part < key.size(); part++) {
        row[shape.key().get(part)] = key.get(part);
      }
      patch.remove(mapper.map(row, timeMicros));
    }

    private List<@Nullable Object> keyOf(@Nullable Object[] row) {
      List<@Nullable Object> key = new ArrayList<>(shape.key().size());
      shape.key().forEach(at -> key.add(row[at]));
      return key;
    }

    private @Nullable Object[] project(@Nullable Object[] row, TableShape then) {
      if (then.equals(shape)) {
        return row;
      }
      Map<Integer, @Nullable Object> values = new HashMap<>(initialDefaults);
      for (int at = 0; at < row.length; at++) {
        values.put(then.columns().get(at).id(), row[at]);
      }
      return shape.columns().stream()
          .map(column -> column.promote(values.get(column.id())))
          .toArray();
    }
  }
}
