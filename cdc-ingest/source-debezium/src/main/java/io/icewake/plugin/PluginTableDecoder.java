package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.connect.RecordErrorCode;
import io.icewake.failure.Problem;
import io.icewake.plugin.database.CatalogEntry;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.RowSchema;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows a table whose values the connector has already decoded. The table's details are those of
 * the last schema poll, which may be older than its shape.
 *
 * <p>A column that disappears means a new copy: it may have been renamed, or the row may be from
 * before the copy that added it. An append-only table is not copied again, so it keeps the column,
 * after those that are sent.
 */
final class PluginTableDecoder implements TableDecoder {
  private final boolean appendOnly;
  private final Set<TableShape> seen = new HashSet<>();
  private SourceTable table;

  PluginTableDecoder(SourceTable table, boolean appendOnly) {
    this.table = table;
    this.appendOnly = appendOnly;
    seen.add(table.shape());
  }

  @Override
  public SourceTable table() {
    return table;
  }

  @Override
  public Optional<String> reconcile(SourceTable polled) {
    PluginTableDetails known = (PluginTableDetails) table.details();
    PluginTableDetails next = (PluginTableDetails) polled.details();
    if (next.equals(known)) {
      return Optional.empty();
    }
    table = new SourceTable(table.name(), table.id(), table.shape(), next);
    if (!next.identity().equals(known.identity())) {
      return Optional.of("another collection has taken its name");
    }
    Optional<String> reshaped =
        seen.contains(polled.shape()) ? Optional.empty() : follow(next.schema());
    CatalogEntry before = known.catalog();
    CatalogEntry now = next.catalog();
    return reshaped.isPresent() || before == null || now == null
        ? reshaped
        : before.changeTo(now, appendOnly);
  }

  @Override
  public Optional<String> apply(SchemaChangeEvent event) {
    if (event instanceof ConnectorEvent.Unreadable unreadable) {
      Problem problem = unreadable.problem();
      throw new TableStateException(
          RecordErrorCode.valueOf(problem.code()), problem.cause(), problem.fix());
    }
    if (event instanceof ConnectorEvent.FiltersChanged filters) {
      return filters.captured().contains(table.id())
          ? Optional.empty()
          : Optional.of("the connector's settings now leave it out");
    }
    return Optional.of("a schema change may have changed its rows");
  }

  @Override
  public RowChange decode(DataChangeEvent event) {
    ConnectorChange row = (ConnectorChange) event;
    return switch (row.operation()) {
      case INSERT -> new RowChange.Insert(copy(row.after()));
      case UPDATE ->
          new RowChange.Update(row.before() == null ? null : copy(row.before()), copy(row.after()));
      case DELETE -> new RowChange.Delete(copy(row.before()));
    };
  }

  /** Changes of type and key are left to the writer. */
  @Override
  public Optional<String> follow(RowSchema rows) {
    ConnectorSchema schema = (ConnectorSchema) rows;
    seen.add(schema.shape());
    Map<Integer, Column> gone = new LinkedHashMap<>();
    table.shape().columns().forEach(column -> gone.put(column.id(), column));
    List<Column> columns = new ArrayList<>(schema.shape().columns());
    String divergence = null;
    for (Column column : columns) {
      if (gone.remove(column.id()) == null && schema.filledColumns().contains(column.name())) {
        divergence = "column " + column.name() + " was added with values";
      }
    }
    if (appendOnly) {
      columns.addAll(gone.values());
    } else if (!gone.isEmpty()) {
      divergence = "column " + gone.values().iterator().next().name() + " was dropped or renamed";
    }
    TableShape shape = new TableShape(columns, schema.shape().key());
    if (!shape.equals(table.shape())) {
      table = new SourceTable(table.name(), table.id(), shape, table.details());
    }
    return Optional.ofNullable(divergence);
  }

  /** Always a new array, since the caller changes it in place and the event may be read again. */
  private @Nullable Object[] copy(@Nullable Object @Nullable [] row) {
    return Arrays.copyOf(requireNonNull(row), table.shape().columns().size());
  }
}
