package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.config.SettingsFile;
import io.icewake.jdbc.SharedConnection;
import io.icewake.postgres.catalog.PostgresCatalog;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.TypeChanges;
import io.icewake.postgres.snapshot.TestTables;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.source.LogEvent;
import io.icewake.source.PartitionChange;
import io.icewake.source.RejectedValue;
import io.icewake.source.RowSchema;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.testing.Database;
import io.icewake.writer.Column;
import io.icewake.writer.Conversion;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.Unchanged;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Mirrors the table {@code t} into memory. Like Iceberg, it keeps each value by its column's id. It
 * replaces the slices of partitions as the engine does, and counts the rows that this reads.
 */
final class MemoryMirror implements AutoCloseable {
  private final TestTables tables;
  private final PgOutput log;
  private final List<Map<Integer, Object>> rows = new ArrayList<>();
  private PostgresTableDecoder decoder;
  private SourceTable stored;
  private final PostgresCatalog catalog;
  private final LiveCatalog live;
  private final Deque<LogEvent.TableEvent> held = new ArrayDeque<>();
  private RowSchema followed;

  private final List<PartitionChange> reported = new ArrayList<>();
  private final List<Slice> watched = new ArrayList<>();
  private final List<Slice> unread = new ArrayList<>();
  private int rowsRead;

  /** The table as the last read saw it, until the decoder has been told. */
  private SourceTable lastRead;

  MemoryMirror(Database database) throws SQLException {
    this(database, "");
  }

  /** Takes more YAML for the settings. */
  MemoryMirror(Database database, String more) throws SQLException {
    tables = new TestTables(database.url(), more);
    String yaml = "target: {warehouse: w}\nsource: {url: '%s', publication: pub}\n%s";
    catalog =
        new PostgresCatalog(
            SettingsFile.parse(
                yaml.formatted(database.url(), more), Path.of("."), Map.of(), 1L << 32));
    live =
        new QueriedCatalog(
            new SharedConnection(tables::connection, IllegalStateException::new),
            catalog,
            TestTables.T,
            () -> false);
    log = new PgOutput(tables.connection(), database.name());
    copyAgain();
  }

  void copyAgain() throws SQLException {
    log.drain();
    held.clear();
    lastRead = null;
    watched.clear();
    unread.clear();
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(TestTables.T)) {
      scan.chooseTypes(new SourceSnapshot.ScanTarget(null, Set.of(), false, true));
      decoder = new PostgresTableDecoder(scan.table(), live);
      stored = scan.table();
      rows.clear();
      TestTables.rows(scan).forEach(row -> add(row.toArray(), Map.of()));
    }
  }

  void restart() {
    restart(UnaryOperator.identity());
  }

  /** Goes on from the stored text of the table's description, after an edit. */
  void restart(UnaryOperator<String> edit) {
    stored =
        PostgresDetails.parse(table().name(), edit.apply(table().details().toJson()))
            .table(table().name(), table().id());
    decoder = new PostgresTableDecoder(stored, live);
    followed = null;
  }

  SourceTable table() {
    return decoder.table();
  }

  SourceTable survey() throws SQLException {
    return catalog.describeIncluded(tables.connection()).discovered().tables().stream()
        .filter(one -> one.id().equals(table().id()))
        .findFirst()
        .or(() -> tables.describe(Long.parseLong(table().id())))
        .orElseThrow();
  }

  /** Applies the log, and returns each cause for a new copy. */
  List<String> follow() throws SQLException {
    return follow(Integer.MAX_VALUE);
  }

  /** The same for only so many of the table's events, so that the catalog is ahead of the rest. */
  List<String> follow(int events) throws SQLException {
    log.drain().stream().filter(event -> event.tableId().equals(table().id())).forEach(held::add);
    List<String> causes = new ArrayList<>();
    if (lastRead != null) {
      reconcile(lastRead).ifPresent(causes::add);
      lastRead = null;
    }
    for (int left = events; left > 0 && !held.isEmpty(); left--) {
      if (held.remove() instanceof PgOutputRow row) {
        if (followed != row.schema()) {
          followed = row.schema();
          decoder.follow(row.schema()).ifPresent(causes::add);
          convert();
        }
        decoder.inspect(row).ifPresent(causes::add);
        convert();
        apply(decoder.decode(row));
      } else {
        rows.clear();
      }
    }
    return causes;
  }

  /** The changes of partitions since the last call. */
  List<PartitionChange> partitionChanges() {
    List<PartitionChange> all = List.copyOf(reported);
    reported.clear();
    return all;
  }

  /** How many of the source's rows all slices so far have had. */
  int rowsRead() {
    return rowsRead;
  }

  Optional<String> inspect(PgOutputRow row) {
    return decoder.inspect(row);
  }

  Optional<String> reconcile(SourceTable surveyed) {
    Optional<String> cause = decoder.reconcile(surveyed);
    convert();
    return cause;
  }

  /** Surveys, follows and reconciles, and returns each cause for a new copy. */
  List<String> catchUp() throws SQLException {
    SourceTable surveyed = survey();
    List<String> causes = follow();
    reconcile(surveyed).ifPresent(causes::add);
    if (causes.isEmpty()) {
      readSlices();
    }
    return causes;
  }

  /** Finishes each change of partitions so far. The log must have been followed to its end. */
  void readSlices() throws SQLException {
    watched.clear();
    if (!unread.isEmpty()) {
      Slice slice = Slice.anyOf(unread);
      lastRead = survey();
      delete(slice);
      Predicate<Object[]> wanted = bind(slice);
      for (List<Object> row : tables.copy(table())) {
        if (wanted.test(row.toArray())) {
          add(row.toArray(), Map.of());
          rowsRead++;
        }
      }
    }
    unread.clear();
  }

  List<List<Object>> rows() {
    return rows.stream()
        .map(row -> table().shape().columns().stream().map(column -> row.get(column.id())).toList())
        .toList();
  }

  void assertEqualsSource() throws SQLException {
    SourceSnapshot.ScanTarget target =
        new SourceSnapshot.ScanTarget(table(), Set.of(), false, false);
    assertThat(table().shape()).isEqualTo(TypeChanges.forCopy(survey(), target, Map.of()).shape());
    assertThat(rows()).containsExactlyInAnyOrderElementsOf(tables.copy(table()));
  }

  /** Goes on as a mirror of the first stored format, which had no choice of types. */
  void asFirstFormat(Object[]... firstRows) throws IOException {
    ObjectNode details = (ObjectNode) new ObjectMapper().readTree(table().details().toJson());
    details.remove("stored");
    ((ObjectNode) details.get("catalog")).remove("refined");
    details.at("/catalog/columns/attributes").forEach(one -> ((ArrayNode) one.get(5)).remove(4));
    stored =
        PostgresDetails.parse(table().name(), details.toString())
            .table(table().name(), table().id());
    decoder = new PostgresTableDecoder(stored, live);
    rows.clear();
    Stream.of(firstRows).forEach(row -> add(row, Map.of()));
  }

  PostgresTableDecoder decoder() {
    return decoder;
  }

  private void convert() {
    if (!stored.equals(table())) {
      for (Conversion conversion : new TypeChanges(stored, table()).conversions()) {
        rows.forEach(
            row ->
                row.computeIfPresent(
                    conversion.column(), (id, value) -> conversion.values().apply(value)));
      }
      for (Column column : table().shape().columns()) {
        if (stored.shape().columns().stream().noneMatch(old -> old.id() == column.id())) {
          Object value = decoder.initialDefault(column.id());
          rows.forEach(row -> row.put(column.id(), value));
        }
      }
      stored = table();
    }
    for (PartitionChange change : decoder.takePartitionChanges()) {
      reported.add(change);
      if (change.remaining() == PartitionChange.Remaining.LOGGED) {
        delete(change.rows());
        watched.add(change.rows());
      } else {
        unread.add(change.rows());
      }
    }
  }

  private void delete(Slice slice) {
    Predicate<Object[]> within = bind(slice);
    List<Column> columns = table().shape().columns();
    rows.removeIf(row -> within.test(columns.stream().map(one -> row.get(one.id())).toArray()));
  }

  /** A real mirror has null in place of a rejected value. */
  private Predicate<Object[]> bind(Slice slice) {
    Predicate<Object[]> within = slice.bind(table().shape());
    return row ->
        within.test(Stream.of(row).map(one -> one instanceof RejectedValue ? null : one).toArray());
  }

  private void apply(RowChange change) {
    if (change instanceof RowChange.Insert insert) {
      add(insert.row(), Map.of());
    } else if (change instanceof RowChange.Update update) {
      add(update.row(), remove(update.before() == null ? update.row() : update.before()));
    } else {
      remove(((RowChange.Delete) change).before());
    }
  }

  private void add(Object[] values, Map<Integer, Object> old) {
    Map<Integer, Object> row = new HashMap<>();
    for (int i = 0; i < values.length; i++) {
      row.put(id(i), values[i] == Unchanged.VALUE ? old.get(id(i)) : values[i]);
    }
    watched.stream().filter(slice -> bind(slice).test(values)).forEach(unread::add);
    rows.add(row);
  }

  private Map<Integer, Object> remove(Object[] values) {
    List<Integer> key = table().shape().key();
    List<Integer> compared =
        key.isEmpty() ? IntStream.range(0, values.length).boxed().toList() : key;
    for (int at = 0; at < rows.size(); at++) {
      Map<Integer, Object> row = rows.get(at);
      if (compared.stream().allMatch(i -> Objects.equals(row.get(id(i)), values[i]))) {
        return rows.remove(at);
      }
    }
    return Map.of();
  }

  private int id(int index) {
    return table().shape().columns().get(index).id();
  }

  @Override
  public void close() {
    tables.close();
  }
}
