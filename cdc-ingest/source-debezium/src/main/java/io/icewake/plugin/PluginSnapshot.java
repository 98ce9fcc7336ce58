package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.failure.ProblemException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.host.ConnectorSetupException;
import io.icewake.plugin.host.ConnectorTask;
import io.icewake.plugin.host.PluginErrorCode;
import io.icewake.source.CaptureOptions;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads each table with a snapshot task of its own, which starts after the position. */
final class PluginSnapshot implements SourceSnapshot {
  private static final int ATTEMPTS = 3;

  private final PluginConnector connector;
  private final Settings settings;
  private final List<CapturedTable> tables;
  private final LogPosition position;
  private final CatchUp catchUp;
  private final Map<TableName, Integer> failures;
  private volatile boolean ended;

  /** Deals with the changes between the position and the end of a table's snapshot task. */
  interface CatchUp {

    /**
     * Returns once the table's rows may be used.
     *
     * @throws ScanException if they may not
     */
    void await(TableName table);
  }

  /**
   * Starts no task yet.
   *
   * @param tables from before the position, so that one which is replaced after it shows as such
   * @param failures how many of each table's scans have failed in a row, across snapshots
   */
  PluginSnapshot(
      PluginConnector connector,
      Settings settings,
      List<CapturedTable> tables,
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
          CapturedTable polled = find(tables, name);
          ConnectorTask task = connector.startSnapshot(polled);
          try {
            SnapshotTaskReader reader = new SnapshotTaskReader(task, polled, this::stopIfEnded);
            reader.awaitRows();
            CapturedTable scanned = find(connector.dialect().tables(task), name);
            TableShape shape = details(scanned).schema().shape();
            SourceTable table =
                new SourceTable(name, EnvelopeConverter.tableId(name), shape, details(polled));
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

  /** A table whose scans keep failing, while the log goes on, is suspended alone. */
  private <T> T countingFailures(TableName table, Supplier<T> work) {
    try {
      return work.get();
    } catch (ScanException e) {
      throw e.isTemporary() ? counted(table, e) : e;
    } catch (ConnectorSetupException e) {
      throw counted(table, e);
    }
  }

  private ScanException counted(TableName table, ProblemException cause) {
    boolean again = failures.merge(table, 1, Integer::sum) < ATTEMPTS;
    if (!again) {
      failures.remove(table);
    }
    return new ScanException(cause.problem(), again);
  }

  private void stopIfEnded() {
    if (ended || connector.isClosed()) {
      throw new OutageException(StandardErrorCode.INTERRUPTED, "The copy was ended.", "");
    }
  }

  private static CapturedTable find(List<CapturedTable> tables, TableName name) {
    return tables.stream()
        .filter(table -> table.name().equals(name))
        .findAny()
        .orElseThrow(
            () ->
                new ScanException(
                    PluginErrorCode.CONNECTOR_SNAPSHOT_FAILED,
                    "The connector no longer finds it.",
                    "",
                    true));
  }

  private static PluginTableDetails details(CapturedTable table) {
    if (table.details() == null) {
      throw new ScanException(requireNonNull(table.refusal()).problem(), true);
    }
    return table.details();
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
            reader.read(table.shape(), CaptureOptions.of(settings, name).key(), rows);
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
