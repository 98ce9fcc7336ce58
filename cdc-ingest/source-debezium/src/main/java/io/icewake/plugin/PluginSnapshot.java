package io.icewake.plugin;

import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.plugin.host.ConnectorSetupException;
import io.icewake.plugin.host.ConnectorTask;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Gives each table from a snapshot of its own, which is later than the view's position. */
final class PluginSnapshot implements SourceSnapshot {
  private static final int ATTEMPTS = 3;

  private final PluginConnector connector;
  private final Settings settings;
  private final List<ConnectorDialect.CapturedTable> tables;
  private final LogPosition position;
  private final CatchUp catchUp;
  private final Map<TableName, Integer> failures;
  private volatile boolean ended;

  /** Deals with the changes between the view's position and the end of a snapshot. */
  interface CatchUp {

    /**
     * Returns once the table's rows may be used.
     *
     * @throws ScanException if they may not
     */
    void await(TableName table);
  }

  /**
   * Opens no snapshot yet.
   *
   * @param tables from before the position, so that one which is replaced after it shows as such
   * @param failures in a row of each table's copies, across views
   */
  PluginSnapshot(
      PluginConnector connector,
      Settings settings,
      List<ConnectorDialect.CapturedTable> tables,
      LogPosition position,
      CatchUp catchUp,
      Map<TableName, Integer> failures) {
    this.connector = connector;
    this.settings = settings;
    this.tables = tables;
    this.position = position;
    this.catchUp = catchUp;
    this.failures = failures;
  }

  @Override
  public LogPosition position() {
    return position;
  }

  @Override
  public Scan scan(TableName name) {
    return countingFailures(
        name,
        () -> {
          ConnectorDialect.CapturedTable surveyed = find(tables, name);
          ConnectorTask task = connector.startSnapshot(surveyed);
          try {
            SnapshotTaskReader reader = new SnapshotTaskReader(task, surveyed, this::stopIfEnded);
            reader.awaitRows();
            ConnectorDialect.CapturedTable scanned = find(connector.dialect().tables(task), name);
            SourceTable table =
                new SourceTable(
                    name,
                    EnvelopeConverter.tableId(name),
                    layout(scanned).shape(),
                    layout(surveyed).text());
            return new PluginTableScan(task, reader, table);
          } catch (RuntimeException e) {
            task.close();
            throw e;
          }
        });
  }

  @Override
  public void close() {
    ended = true;
  }

  /** A table that fails again and again, while the log goes on, is its own trouble. */
  private <T> T countingFailures(TableName table, Supplier<T> work) {
    try {
      return work.get();
    } catch (ScanException e) {
      throw e.isTemporary() ? counted(table, e) : e;
    } catch (ConnectorSetupException e) {
      throw counted(table, e);
    }
  }

  private ScanException counted(TableName table, RuntimeException cause) {
    boolean again = failures.merge(table, 1, Integer::sum) < ATTEMPTS;
    if (!again) {
      failures.remove(table);
    }
    return new ScanException(String.valueOf(cause.getMessage()), again);
  }

  private void stopIfEnded() {
    if (ended || connector.isClosed()) {
      throw new OutageException("The copy was ended.");
    }
  }

  private static ConnectorDialect.CapturedTable find(
      List<ConnectorDialect.CapturedTable> tables, TableName name) {
    return tables.stream()
        .filter(table -> table.name().equals(name))
        .findAny()
        .orElseThrow(() -> new ScanException("The connector no longer finds it.", true));
  }

  private static ConnectorSchema layout(ConnectorDialect.CapturedTable table) {
    if (table.schema() == null) {
      throw new ScanException(table.finding() == null ? "" : table.finding().advice(), true);
    }
    return table.schema();
  }

  private final class PluginTableScan implements Scan, Chunk {
    private final ConnectorTask task;
    private final SnapshotTaskReader reader;
    private final SourceTable table;

    PluginTableScan(ConnectorTask task, SnapshotTaskReader reader, SourceTable table) {
      this.task = task;
      this.reader = reader;
      this.table = table;
    }

    @Override
    public SourceTable table() {
      return table;
    }

    @Override
    public List<Chunk> chunks() {
      return List.of(this);
    }

    @Override
    public void read(Consumer<@Nullable Object[]> rows) {
      TableName name = table.name();
      countingFailures(
          name,
          () -> {
            reader.read(table.shape(), settings.table(name.schema(), name.table()).key(), rows);
            task.close();
            catchUp.await(name);
            return name;
          });
      failures.remove(name);
    }

    @Override
    public void close() {
      task.close();
    }
  }
}
