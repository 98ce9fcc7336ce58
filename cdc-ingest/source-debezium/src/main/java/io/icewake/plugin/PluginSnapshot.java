package io.icewake.plugin;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;
import static io.icewake.failure.StandardErrorCode.TABLE_BUSY;
import static io.icewake.plugin.loader.PluginErrorCode.CONNECTOR_SNAPSHOT_FAILED;
import static java.util.Objects.requireNonNull;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.embedded.ConnectorSetupException;
import io.icewake.failure.OutageException;
import io.icewake.failure.ProblemException;
import io.icewake.plugin.loader.ConnectorRun;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.RowBuilder;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** Reads each table with a connector of its own, which starts after the position. */
final class PluginSnapshot implements SourceSnapshot {
  private static final int ATTEMPTS = 3;

  private final PluginConnector connector;
  private final List<CapturedTable> tables;
  private final LogPosition position;
  private final Consumer<TableName> catchUp;
  private final Map<TableName, Integer> failures;
  private final LongConsumer throttle;
  private volatile boolean ended;

  /**
   * Starts no connector yet.
   *
   * @param tables from before the position, so that one which is replaced after it shows as such
   * @param catchUp deals with the changes between the position and the end of a table's snapshot,
   *     and throws a {@link ScanException} if the rows may not be used
   * @param failures how many of each table's scans have failed in a row, across snapshots
   * @param throttle the source's {@link io.icewake.source.CopyThrottle#acquire}. While it waits,
   *     the connector's queue fills and holds up the connector's query.
   */
  PluginSnapshot(
      PluginConnector connector,
      List<CapturedTable> tables,
      LogPosition position,
      Consumer<TableName> catchUp,
      Map<TableName, Integer> failures,
      LongConsumer throttle) {
    this.connector = connector;
    this.tables = tables;
    this.position = position;
    this.catchUp = catchUp;
    this.failures = failures;
    this.throttle = throttle;
  }

  @Override
  public LogPosition position() {
    return position;
  }

  @Override
  public boolean isExact() {
    return false;
  }

  @Override
  public Scan scan(TableName name) {
    try {
      return new PluginTableScan(find(tables, name));
    } catch (ScanException | ConnectorSetupException e) {
      throw counted(name, e);
    }
  }

  @Override
  public void close() {
    ended = true;
  }

  /** A table whose scans keep failing, while the log goes on, is suspended alone. */
  private ScanException counted(TableName table, ProblemException cause) {
    if (cause instanceof ScanException scan && !scan.isTemporary()) {
      return scan;
    }
    boolean again = failures.merge(table, 1, Integer::sum) < ATTEMPTS;
    if (!again) {
      failures.remove(table);
    }
    return new ScanException(cause.problem(), again);
  }

  /** About how many bytes a database sends for a value. */
  static long sentBytes(@Nullable Object value) {
    if (value instanceof String text) {
      return 1L + text.length();
    }
    if (value instanceof ByteBuffer bytes) {
      return 1L + bytes.remaining();
    }
    if (value instanceof Collection<?> values) {
      return values.stream().mapToLong(PluginSnapshot::sentBytes).sum();
    }
    if (value instanceof Map<?, ?> map) {
      return sentBytes(map.keySet()) + sentBytes(map.values());
    }
    return value == null ? 1 : Long.BYTES;
  }

  private static CapturedTable find(List<CapturedTable> tables, TableName name) {
    return tables.stream()
        .filter(table -> table.name().equals(name))
        .findAny()
        .orElseThrow(() -> failed("The connector no longer finds it."));
  }

  private static PluginTableDetails details(CapturedTable table) {
    if (table.details() == null) {
      throw new ScanException(requireNonNull(table.refusal()).problem(), true);
    }
    return table.details();
  }

  private static ScanException failed(String cause) {
    return new ScanException(CONNECTOR_SNAPSHOT_FAILED, cause, "", true);
  }

  private final class PluginTableScan implements Scan, Chunk {
    private final Deque<SourceRecord> records = new ArrayDeque<>();
    private final String identifier;
    private final ConnectorRun run;
    private final SourceTable table;

    /** It may have columns that the log lacks, and so the table too. */
    private final TableShape sent;

    /** Waits until the connector knows its schemas, and turns to the rows. */
    PluginTableScan(CapturedTable polled) {
      TableName name = polled.name();
      identifier = polled.identifier();
      connector.dialect().database().requireCopyable();
      run = connector.startSnapshot(identifier);
      try {
        awaitRows();
        PluginTableDetails found = details(find(connector.dialect().tables(run), name));
        sent = found.schema().shape();
        TableShape shape = found.with(details(polled).catalog()).schema().shape();
        table = new SourceTable(name, EnvelopeConverter.tableId(name), shape, details(polled));
      } catch (RuntimeException e) {
        run.close();
        throw e;
      }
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
    public void readInto(RowBuilder rows) {
      try {
        readRows(rows::addRow);
        run.close();
        catchUp.accept(table.name());
      } catch (UnreadableRecordException e) {
        throw new ScanException(e.problem(), false);
      } catch (ScanException | ConnectorSetupException e) {
        throw counted(table.name(), e);
      }
      failures.remove(table.name());
    }

    @Override
    public void close() {
      run.close();
    }

    private void awaitRows() {
      SnapshotProgress step;
      do {
        step = SnapshotProgress.of(next());
        if (step == SnapshotProgress.COMPLETED) {
          throw failed("The connector's snapshot does not find it.");
        }
      } while (step != SnapshotProgress.IN_PROGRESS);
    }

    /** Returns only if the connector has vouched that there are no more rows. */
    private void readRows(Consumer<@Nullable Object[]> rows) {
      List<String> key = connector.options(table.name()).key();
      EnvelopeDecoder decoder = null;
      int[] kept = table.shape().columns().stream().mapToInt(sent.columns()::indexOf).toArray();
      long count = 0;
      Object scanned = "";
      SourceRecord record = next();
      for (; SnapshotProgress.of(record) != SnapshotProgress.COMPLETED; record = next()) {
        ChangeEnvelope row = ChangeEnvelope.of(record).orElse(null);
        // Debezium's patterns ignore case, so a table of nearly the same name may come too.
        if (row != null && row.table().equals(table.name())) {
          if (decoder == null || !decoder.fits(row)) {
            decoder = EnvelopeDecoder.of(row, ConnectorSettings.PLACEHOLDER, key);
            if (!decoder.shape().equals(sent)) {
              throw new ScanException(TABLE_BUSY, "Its columns changed during its copy.", "", true);
            }
          }
          @Nullable Object[] values = ((RowChange.Insert) decoder.decode(row)).row();
          throttle.accept(sentBytes(Arrays.asList(values)));
          for (int i = 0; i < kept.length; i++) {
            values[i] = values[kept[i]];
          }
          rows.accept(kept.length == values.length ? values : Arrays.copyOf(values, kept.length));
          count++;
        } else if (SnapshotProgress.of(record) == SnapshotProgress.TABLE_SCAN_COMPLETED) {
          Map<?, ?> data = SnapshotProgress.additionalData(record);
          if (identifier.equals(data.get("scanned_collection"))
              && "SUCCEEDED".equals(data.get("status"))) {
            scanned = data.get("total_rows_scanned");
          }
        }
      }
      // Debezium also calls a snapshot complete that an Error has cut short.
      if (scanned != null && !scanned.equals(Long.toString(count))) {
        throw failed("The connector's snapshot ended before its last row.");
      }
    }

    private SourceRecord next() {
      while (records.isEmpty()) {
        connector.requireOpen();
        if (ended) {
          throw new OutageException(INTERRUPTED, "The copy was ended.", "");
        }
        records.addAll(run.poll());
      }
      return records.remove();
    }
  }
}
