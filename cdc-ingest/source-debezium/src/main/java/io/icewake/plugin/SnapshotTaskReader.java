package io.icewake.plugin;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.host.ConnectorTask;
import io.icewake.plugin.host.PluginErrorCode;
import io.icewake.source.ScanException;
import io.icewake.source.TableName;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** Reads the records of a task that takes a snapshot of one table. */
final class SnapshotTaskReader {
  private final ConnectorTask task;
  private final CapturedTable table;
  private final Runnable stopIfEnded;
  private final Deque<SourceRecord> records = new ArrayDeque<>();

  SnapshotTaskReader(ConnectorTask task, CapturedTable table, Runnable stopIfEnded) {
    this.task = task;
    this.table = table;
    this.stopIfEnded = stopIfEnded;
  }

  /** Waits until the task knows its schemas, and turns to the rows. */
  void awaitRows() {
    SnapshotProgress step;
    do {
      step = SnapshotProgress.of(next());
      if (step == SnapshotProgress.COMPLETED) {
        throw new ScanException(
            PluginErrorCode.CONNECTOR_SNAPSHOT_FAILED,
            "The connector's snapshot does not find it.",
            "",
            true);
      }
    } while (step != SnapshotProgress.IN_PROGRESS);
  }

  /** Hands over every row, and returns only if the connector has vouched that there are no more. */
  void read(TableShape shape, List<String> key, Consumer<@Nullable Object[]> rows) {
    EnvelopeDecoder decoder = null;
    TableName name = table.name();
    long count = 0;
    Object scanned = "";
    try {
      SourceRecord record = next();
      for (; SnapshotProgress.of(record) != SnapshotProgress.COMPLETED; record = next()) {
        // Debezium's patterns ignore case, so a table of nearly the same name may come too.
        ChangeEnvelope row =
            ChangeEnvelope.of(record).filter(read -> read.table().equals(name)).orElse(null);
        if (row != null) {
          if (decoder == null || !decoder.fits(row)) {
            decoder = EnvelopeDecoder.of(row, ConnectorSettings.PLACEHOLDER, key);
            if (!decoder.shape().equals(shape)) {
              throw new ScanException(
                  StandardErrorCode.TABLE_BUSY, "Its columns changed during its copy.", "", true);
            }
          }
          rows.accept(((RowChange.Insert) decoder.decode(row)).row());
          count++;
        } else if (SnapshotProgress.of(record) == SnapshotProgress.TABLE_SCAN_COMPLETED) {
          Map<?, ?> data = SnapshotProgress.additionalData(record);
          if (table.identifier().equals(data.get("scanned_collection"))
              && "SUCCEEDED".equals(data.get("status"))) {
            scanned = data.get("total_rows_scanned");
          }
        }
      }
    } catch (UnreadableRecordException e) {
      throw new ScanException(e.problem(), false);
    }
    // Debezium also calls a snapshot complete that an Error has cut short.
    if (scanned != null && !scanned.equals(Long.toString(count))) {
      throw new ScanException(
          PluginErrorCode.CONNECTOR_SNAPSHOT_FAILED,
          "The connector's snapshot ended before its last row.",
          "",
          true);
    }
  }

  private SourceRecord next() {
    while (records.isEmpty()) {
      stopIfEnded.run();
      records.addAll(task.poll());
    }
    return records.remove();
  }
}
