package io.icewake.plugin;

import io.icewake.config.Settings;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.source.LogEvent;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import io.icewake.writer.RowChange;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns the changes of the included tables into events. One thread uses it at a time. */
final class EnvelopeConverter {
  private final Settings settings;
  private final Map<TableName, Optional<TableConverter>> tables = new HashMap<>();

  EnvelopeConverter(Settings settings) {
    this.settings = settings;
  }

  /** A table goes by its name, since a change says no more of it. */
  static String tableId(TableName table) {
    return Json.write(List.of(table.schema(), table.table()));
  }

  /** Null for a change that no table needs. One that cannot be read suspends only its table. */
  LogEvent.@Nullable TableEvent of(TableName table, ChangeEnvelope change) {
    TableConverter decoding =
        tables
            .computeIfAbsent(
                table,
                name ->
                    settings.source().includes(name.schema(), name.table())
                        ? Optional.of(new TableConverter(name))
                        : Optional.empty())
            .orElse(null);
    try {
      return decoding == null ? null : decoding.event(change);
    } catch (UnreadableRecordException e) {
      return new LogEvent.Notice(
          tableId(table),
          change.timeMicros(),
          PluginTableDecoder.fatal(String.valueOf(e.getMessage())));
    }
  }

  private final class TableConverter {
    private final String id;
    private final List<String> key;
    private @Nullable EnvelopeDecoder decoder;
    private String layout = "";

    TableConverter(TableName table) {
      id = tableId(table);
      key = settings.table(table.schema(), table.table()).key();
    }

    LogEvent.@Nullable TableEvent event(ChangeEnvelope change) {
      long time = change.timeMicros();
      if (change.operation() == ChangeEnvelope.Operation.TRUNCATE) {
        return new LogEvent.Truncate(id, time);
      }
      if (change.lacksDocument() && !MongoDialect.usesPostImages(settings)) {
        return null;
      }
      boolean moved = change.isHalfOfKeyChange();
      if (moved && change.operation() == ChangeEnvelope.Operation.DELETE) {
        return null;
      }
      if (decoder == null || !decoder.fits(change)) {
        decoder = EnvelopeDecoder.of(change, ConnectorSettings.PLACEHOLDER, key);
        layout = ConnectorSchema.of(decoder, "").text();
      }
      RowChange row = moved ? decoder.decodeKeyChange(change) : decoder.decode(change);
      if (row instanceof RowChange.Insert insert) {
        return new LogEvent.Row(id, time, LogEvent.Operation.INSERT, layout, null, insert.row());
      }
      if (row instanceof RowChange.Update update) {
        return new LogEvent.Row(
            id, time, LogEvent.Operation.UPDATE, layout, update.before(), update.row());
      }
      return new LogEvent.Row(
          id, time, LogEvent.Operation.DELETE, layout, ((RowChange.Delete) row).before(), null);
    }
  }
}
