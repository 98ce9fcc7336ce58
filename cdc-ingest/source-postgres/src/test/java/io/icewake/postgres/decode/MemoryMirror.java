package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.TypeChanges;
import io.icewake.postgres.snapshot.TestTables;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.source.LogEvent;
import io.icewake.source.RowSchema;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.testing.Database;
import io.icewake.writer.Conversion;
import io.icewake.writer.RowChange;
import io.icewake.writer.Unchanged;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Mirrors the table {@code t} into memory. Like Iceberg, it keeps each value by its column's id.
 */
final class MemoryMirror implements AutoCloseable {
  private final TestTables tables;
  private final PgOutput log;
  private final List<Map<Integer, Object>> rows = new ArrayList<>();
  private PostgresTableDecoder decoder;
  private SourceTable stored;

  MemoryMirror(Database database) throws SQLException {
    tables = new TestTables(database);
    log = new PgOutput(tables.connection(), database.name());
    copyAgain();
  }

  void copyAgain() throws SQLException {
    log.drain();
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(TestTables.T)) {
      scan.chooseTypes(new SourceSnapshot.ScanTarget(null, Set.of(), false, true));
      decoder = new PostgresTableDecoder(scan.table(), tables);
      stored = scan.table();
      rows.clear();
      TestTables.rows(scan).forEach(row -> add(row.toArray(), Map.of()));
    }
  }

  void restart() {
    decoder = new PostgresTableDecoder(decoder.table(), tables);
  }

  SourceTable table() {
    return decoder.table();
  }

  SourceTable survey() {
    return tables.survey().discovered().tables().stream()
        .filter(one -> one.name().equals(table().name()))
        .findFirst()
        .or(() -> tables.describe(Long.parseLong(table().id())))
        .orElseThrow();
  }

  /** Applies the log, and returns each cause for a new copy. */
  List<String> follow() throws SQLException {
    List<String> causes = new ArrayList<>();
    Set<RowSchema> followed = Collections.newSetFromMap(new IdentityHashMap<>());
    for (LogEvent.TableEvent event : log.drain()) {
      if (!event.tableId().equals(table().id())) {
        continue;
      }
      if (event instanceof PgOutputRow row) {
        if (followed.add(row.schema())) {
          decoder.follow(row.schema()).ifPresent(causes::add);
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
    return causes;
  }

  List<List<Object>> rows() {
    return rows.stream()
        .map(row -> table().shape().columns().stream().map(column -> row.get(column.id())).toList())
        .toList();
  }

  void assertEqualsSource() {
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
    decoder = new PostgresTableDecoder(stored, tables);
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
      stored = table();
    }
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
