package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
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
 * Follows a table whose rows the log has already decoded. The table's details are the layout that
 * the last survey gave, which may be older than its shape.
 *
 * <p>A column that goes means a new copy. It may have been renamed, or the row may be from before
 * the copy that added it. A history is not copied, so it keeps the column, after those that are
 * sent.
 */
final class PluginTableDecoder implements TableDecoder {
  private static final String FATAL = "!";
  private static final String CAPTURED = "=\n";

  private final TableMode mode;
  private final Set<TableShape> overtaken = new HashSet<>();
  private SourceTable table;

  PluginTableDecoder(SourceTable table, TableMode mode) {
    this.table = table;
    this.mode = mode;
    overtaken.add(table.shape());
  }

  /** The text of a notice that suspends its table. A plain one is the reason for a new copy. */
  static String fatal(String message) {
    return FATAL + message;
  }

  /** The text of a notice to every table, which stops all but those with these ids. */
  static String captured(List<String> ids) {
    return CAPTURED + String.join("\n", ids) + "\n";
  }

  @Override
  public SourceTable table() {
    return table;
  }

  @Override
  public Optional<String> follow(String layout) {
    return moveTo(ConnectorSchema.parse(layout));
  }

  @Override
  public Optional<String> reconcile(SourceTable surveyed) {
    if (surveyed.details().toJson().equals(table.details().toJson())) {
      return Optional.empty();
    }
    ConnectorSchema next = ConnectorSchema.parse(surveyed.details().toJson());
    boolean replaced =
        !next.identity().equals(ConnectorSchema.parse(table.details().toJson()).identity());
    table = new SourceTable(table.name(), table.id(), table.shape(), surveyed.details());
    if (replaced) {
      return Optional.of("another collection has taken its name");
    }
    return overtaken.contains(surveyed.shape()) ? Optional.empty() : moveTo(next);
  }

  @Override
  public Optional<String> notice(String text) {
    if (text.startsWith(FATAL)) {
      throw new TableStateException(text.substring(FATAL.length()));
    }
    if (text.startsWith(CAPTURED)) {
      return text.contains("\n" + table.id() + "\n")
          ? Optional.empty()
          : Optional.of("the connector's settings now leave it out");
    }
    return Optional.of(text);
  }

  @Override
  public RowChange decode(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    return switch (row.operation()) {
      case INSERT -> new RowChange.Insert(padded(row.after()));
      case UPDATE ->
          new RowChange.Update(
              row.before() == null ? null : padded(row.before()), padded(row.after()));
      case DELETE -> new RowChange.Delete(padded(row.before()));
    };
  }

  private @Nullable Object[] padded(@Nullable Object @Nullable [] row) {
    int width = table.shape().columns().size();
    return requireNonNull(row).length == width ? row : Arrays.copyOf(row, width);
  }

  /** The writer decides on changes of type and key. */
  private Optional<String> moveTo(ConnectorSchema layout) {
    TableShape before = table.shape();
    TableShape sent = layout.shape();

    overtaken.add(sent);
    Map<Integer, Column> gone = new LinkedHashMap<>();
    before.columns().forEach(column -> gone.put(column.id(), column));
    Optional<String> divergence = Optional.empty();
    for (ConnectorSchema.Field field : layout.fields()) {
      if (gone.remove(field.id()) == null && field.filled()) {
        divergence = Optional.of("column " + field.name() + " was added with values");
      }
    }
    List<Column> columns = new ArrayList<>(sent.columns());
    if (mode == TableMode.HISTORY) {
      columns.addAll(gone.values());
    } else if (!gone.isEmpty()) {
      divergence =
          Optional.of(
              "column " + gone.values().iterator().next().name() + " was dropped or renamed");
    }
    TableShape after = new TableShape(columns, sent.key());
    if (!after.equals(before)) {
      table = new SourceTable(table.name(), table.id(), after, table.details());
    }
    return divergence;
  }
}
