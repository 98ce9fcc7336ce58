package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.config.Settings;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.RecordErrorCode;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.Problem;
import io.icewake.source.CaptureOptions;
import io.icewake.source.LogEvent;
import io.icewake.source.LogEvent.Operation;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import io.icewake.writer.RowChange;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns the changes of the included tables into events. One thread uses it at a time. */
final class EnvelopeConverter {
  private final Settings settings;
  private final Map<TableName, TableConverter> tables = new HashMap<>();

  EnvelopeConverter(Settings settings) {
    this.settings = settings;
  }

  /** A table goes by its name, since a change says no more of it. */
  static String tableId(TableName table) {
    return Json.write(List.of(table.schema(), table.table()));
  }

  boolean includes(TableName table) {
    return tables.computeIfAbsent(table, TableConverter::new).included;
  }

  /** Null for a change that no table needs. */
  LogEvent.@Nullable TableEvent convert(TableName table, ChangeEnvelope change) {
    TableConverter converter = tables.computeIfAbsent(table, TableConverter::new);
    try {
      return converter.included ? converter.convert(change) : null;
    } catch (UnreadableRecordException e) {
      return new ConnectorEvent.Unreadable(converter.id, change.timeMicros(), e.problem());
    }
  }

  /**
   * Whether a change takes a value that the source did not send from a row that must be no later
   * than the change: it moves the value to another key, or a history keeps it.
   */
  boolean needsEarlierValues(TableName table, ConnectorChange change) {
    return change.isPartialKeyChange()
        || (requireNonNull(tables.get(table)).appendOnly && change.isPartial());
  }

  private final class TableConverter {
    private final String id;
    private final boolean included;
    private final boolean appendOnly;
    private final List<String> key;
    private @Nullable EnvelopeDecoder decoder;
    private @Nullable ConnectorSchema schema;

    TableConverter(TableName table) {
      id = tableId(table);
      included = settings.source().includes(table.schema(), table.table());
      CaptureOptions options = CaptureOptions.of(settings, table);
      key = options.key();
      appendOnly = options.appendOnly();
    }

    LogEvent.@Nullable TableEvent convert(ChangeEnvelope change) {
      long time = change.timeMicros();
      if (change.operation() == ChangeEnvelope.Operation.TRUNCATE) {
        return new LogEvent.Truncate(id, time);
      }
      // MySQL's connector sends an XA transaction's rows at PREPARE, outside any transaction.
      if ("mysql".equals(change.source("connector"))
          && ChangeEnvelope.field(change.value(), "transaction") == null) {
        String cause =
            "An XA transaction changed it, and the connector does not say whether that commits.";
        String fix = "Wait until it has ended. A mysql:// URL follows XA transactions.";
        return new ConnectorEvent.Unreadable(
            id, time, new Problem(RecordErrorCode.RECORD_INCOMPLETE, cause, fix));
      }
      boolean moved = change.isHalfOfKeyChange();
      if ((change.lacksDocument() && !MongoDialect.usesPostImages(settings))
          || (moved && change.operation() == ChangeEnvelope.Operation.DELETE)) {
        return null;
      }
      if (decoder == null || schema == null || !decoder.fits(change)) {
        decoder = EnvelopeDecoder.of(change, ConnectorSettings.PLACEHOLDER, key);
        schema = new ConnectorSchema(decoder);
      }
      RowChange row = moved ? decoder.decodeKeyChange(change) : decoder.decode(change);
      if (row instanceof RowChange.Update update) {
        return new ConnectorChange(
            id, time, schema, Operation.UPDATE, update.before(), update.row());
      }
      return row instanceof RowChange.Delete delete
          ? new ConnectorChange(id, time, schema, Operation.DELETE, delete.before(), null)
          : new ConnectorChange(
              id, time, schema, Operation.INSERT, null, ((RowChange.Insert) row).row());
    }
  }
}
