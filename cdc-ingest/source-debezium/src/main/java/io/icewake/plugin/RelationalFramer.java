package io.icewake.plugin;

import static io.icewake.connect.ChangeEnvelope.field;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ControlRecordType;
import io.icewake.plugin.ConnectorDialect.StreamListener;
import io.icewake.source.TableName;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Ends a transaction at the connector's own marker, and a change outside any at once.
 *
 * <p>No connector says that it has caught up. The log has reached the time of its last change, or,
 * once only heartbeats that stand still have come for a while, the start of that while.
 */
final class RelationalFramer implements ConnectorDialect.TransactionFramer {
  private static final long QUIET_MICROS = 2_000_000;
  private static final int QUIET_BEATS = 3;

  /** Statements that can change rows with no event, or put other rows under a table's name. */
  private static final Pattern REWRITES =
      Pattern.compile(
          "(?i)\\b(rename|partition|modify|change|switch|tablespace|convert|default|generated|auto_increment)\\b");

  private static final Pattern LAST_TWO_NAMES =
      Pattern.compile("\"((?:[^\"]|\"\")*)\"\\.\"((?:[^\"]|\"\")*)\"$");

  private final boolean endsKnown;
  private boolean begun;
  private boolean hasChanges;
  private long offsetTime;
  private long quietSince;
  private int quietBeats;

  /**
   * Follows one stream.
   *
   * @param endsKnown false for a connector that may infer a transaction's end from the next one's
   *     first change. Its marker then has the offset of that change, which a restart would skip.
   */
  RelationalFramer(boolean endsKnown) {
    this.endsKnown = endsKnown;
  }

  @Override
  public void accept(SourceRecord record, @Nullable ChangeEnvelope change, StreamListener log) {
    if (change != null) {
      change(record, change, log);
    } else if (record.value() instanceof Struct value) {
      switch (ControlRecordType.of(record)) {
        case HEARTBEAT -> heartbeat(record, value, log);
        case TRANSACTION -> marker(record, value, log);
        case SCHEMA_CHANGE -> schemaChange(value, log);
        default -> {}
      }
    }
  }

  private void change(SourceRecord record, ChangeEnvelope change, StreamListener log) {
    log.change(change);
    log.resumeAfter(record);
    log.advanceWatermark(change.timeMicros());
    hasChanges = true;
    quietBeats = 0;
    if (!begun
        && !(change.isHalfOfKeyChange() && change.operation() == ChangeEnvelope.Operation.DELETE)) {
      commit(log);
    }
  }

  private void marker(SourceRecord record, Struct value, StreamListener log) {
    begun = "BEGIN".equals(field(value, "status"));
    if (!begun && endsKnown) {
      log.resumeAfter(record);
    }
    if (!begun || hasChanges) {
      commit(log);
    }
  }

  private void heartbeat(SourceRecord record, Struct value, StreamListener log) {
    if (hasChanges) {
      return;
    }
    Map<String, ?> offset = record.sourceOffset();
    // An offset inside a transaction may name its first change before that was sent.
    if (!begun && offset.get("transaction_id") == null) {
      log.resumeAfter(record);
    }
    long sent = field(value, "ts_ms") instanceof Long millis ? millis * 1000 : 0;
    long time =
        offset.get("ts_usec") instanceof Long micros
            ? micros
            : offset.get("ts_sec") instanceof Long seconds ? seconds * 1_000_000 : 0;
    if (quietBeats == 0 || time > offsetTime) {
      quietBeats = 0;
      quietSince = sent;
      offsetTime = time;
    }
    quietBeats = Math.min(quietBeats + 1, QUIET_BEATS);
    if (!begun) {
      log.advanceWatermark(time);
    }
    if (quietBeats == QUIET_BEATS && sent - quietSince >= QUIET_MICROS) {
      log.advanceWatermark(sent - QUIET_MICROS);
    }
    log.commit();
  }

  /** The next heartbeat commits it, and is the first record whose offset is sure to be past it. */
  private void schemaChange(Struct value, StreamListener log) {
    quietBeats = 0;
    boolean rewrites = REWRITES.matcher(String.valueOf(field(value, "ddl"))).find();
    if (!(field(value, "tableChanges") instanceof List<?> tables)) {
      return;
    }
    for (Object table : tables) {
      String type = ((Struct) table).getString("type");
      Matcher id = LAST_TWO_NAMES.matcher(((Struct) table).getString("id"));
      if ((type.equals("CREATE") || (type.equals("ALTER") && rewrites)) && id.find()) {
        log.rewrite(
            new TableName(id.group(1).replace("\"\"", "\""), id.group(2).replace("\"\"", "\"")));
      }
    }
  }

  private void commit(StreamListener log) {
    hasChanges = false;
    log.commit();
  }
}
