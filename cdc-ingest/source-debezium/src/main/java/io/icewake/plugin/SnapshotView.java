package io.icewake.plugin;

import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.plugin.host.ConnectorRefusal;
import io.icewake.plugin.host.ConnectorTask;
import io.icewake.source.Position;
import io.icewake.source.ScanException;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.source.View;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Gives each table from a snapshot of its own, which is later than the view's position. */
final class SnapshotView implements View {
  private static final int ATTEMPTS = 3;

  private final Connector connector;
  private final Settings settings;
  private final List<Family.Table> tables;
  private final Position position;
  private final Overlap overlap;
  private final Map<TableName, Integer> failures;
  private volatile boolean ended;

  /** Deals with the changes between the view's position and the end of a snapshot. */
  interface Overlap {

    /**
     * Returns once the table's rows may be used.
     *
     * @throws ScanException if they may not
     */
    void settle(TableName table);
  }

  /**
   * Opens no snapshot yet.
   *
   * @param tables from before the position, so that one which is replaced after it shows as such
   * @param failures in a row of each table's copies, across views
   */
  SnapshotView(
      Connector connector,
      Settings settings,
      List<Family.Table> tables,
      Position position,
      Overlap overlap,
      Map<TableName, Integer> failures) {
    this.connector = connector;
    this.settings = settings;
    this.tables = tables;
    this.position = position;
    this.overlap = overlap;
    this.failures = failures;
  }

  @Override
  public Position position() {
    return position;
  }

  @Override
  public Scan scan(TableName name) {
    return patiently(
        name,
        () -> {
          Family.Table surveyed = find(tables, name);
          ConnectorTask task = connector.snapshot(surveyed);
          try {
            Snapshot snapshot = new Snapshot(task, surveyed, this::stopIfEnded);
            snapshot.awaitRows();
            Family.Table scanned = find(connector.family().tables(task), name);
            SourceTable table =
                new SourceTable(
                    name, ChangeEvents.id(name), layout(scanned).shape(), layout(surveyed).text());
            return new TableScan(task, snapshot, table);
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
  private <T> T patiently(TableName table, Supplier<T> work) {
    try {
      return work.get();
    } catch (ScanException e) {
      throw e.isTemporary() ? counted(table, e) : e;
    } catch (ConnectorRefusal e) {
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

  private static Family.Table find(List<Family.Table> tables, TableName name) {
    return tables.stream()
        .filter(table -> table.name().equals(name))
        .findAny()
        .orElseThrow(() -> new ScanException("The connector no longer finds it.", true));
  }

  private static Layout layout(Family.Table table) {
    if (table.layout() == null) {
      throw new ScanException(table.finding() == null ? "" : table.finding().advice(), true);
    }
    return table.layout();
  }

  private final class TableScan implements Scan, Chunk {
    private final ConnectorTask task;
    private final Snapshot snapshot;
    private final SourceTable table;

    TableScan(ConnectorTask task, Snapshot snapshot, SourceTable table) {
      this.task = task;
      this.snapshot = snapshot;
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
      patiently(
          name,
          () -> {
            snapshot.read(table.shape(), settings.table(name.schema(), name.table()).key(), rows);
            task.close();
            overlap.settle(name);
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
