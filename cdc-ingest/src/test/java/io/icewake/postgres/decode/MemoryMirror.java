package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.copy.TestTables;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.View;
import io.icewake.testing.Database;
import io.icewake.writer.RowChange;
import io.icewake.writer.Unchanged;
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

/**
 * Mirrors the table {@code t} into memory. Like Iceberg, it keeps each value by its column's id.
 */
final class MemoryMirror implements AutoCloseable {
  private final TestTables tables;
  private final PgOutput log;
  private final List<Map<Integer, Object>> rows = new ArrayList<>();
  private RowDecoder decoder;

  MemoryMirror(Database database) throws SQLException {
    tables = new TestTables(database);
    log = new PgOutput(tables.connection(), database.name());
    copyAgain();
  }

  void copyAgain() throws SQLException {
    log.drain();
    try (View view = tables.openView();
        View.Scan scan = view.scan(TestTables.T)) {
      decoder = new RowDecoder(scan.table(), tables);
      rows.clear();
      TestTables.rows(scan).forEach(row -> add(row.toArray(), Map.of()));
    }
  }

  void restart() {
    decoder = new RowDecoder(decoder.table(), tables);
  }

  SourceTable table() {
    return decoder.table();
  }

  SourceTable survey() {
    return tables.survey().inventory().tables().stream()
        .filter(one -> one.name().equals(table().name()))
        .findFirst()
        .or(() -> tables.describe(Long.parseLong(table().id())))
        .orElseThrow();
  }

  /** Applies the log, and returns each cause for a new copy. */
  List<String> follow() throws SQLException {
    List<String> causes = new ArrayList<>();
    Set<String> followed = Collections.newSetFromMap(new IdentityHashMap<>());
    for (LogEvent.TableEvent event : log.drain()) {
      if (!event.tableId().equals(table().id())) {
        continue;
      }
      if (event instanceof LogEvent.Row row) {
        if (followed.add(row.layout())) {
          decoder.follow(row.layout()).ifPresent(causes::add);
        }
        decoder.vet(row).ifPresent(causes::add);
        apply(decoder.decode(row));
      } else {
        rows.clear();
      }
    }
    return causes;
  }

  Optional<String> vet(LogEvent.Row row) {
    return decoder.vet(row);
  }

  Optional<String> reconcile(SourceTable surveyed) {
    return decoder.reconcile(surveyed);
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
    assertThat(table().shape()).isEqualTo(survey().shape());
    assertThat(rows()).containsExactlyInAnyOrderElementsOf(tables.copy());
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
