package io.icewake.plugin;

import static io.icewake.connect.ChangeEnvelope.field;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ControlRecordType;
import io.icewake.plugin.ConnectorDialect.StreamListener;
import io.icewake.source.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Ends a transaction at the connector's own marker, and a change outside any at once.
 *
 * <p>No connector says that it has caught up, so its offsets are held against the database's marks.
 * Without those, the log is taken to have reached a {@link #MARGIN} before the time of its last
 * change, or, once only heartbeats that stand still have come for that long, before the last one.
 */
final class RelationalFramer implements ConnectorDialect.TransactionFramer {
  static final Duration MARGIN = Duration.ofSeconds(30);
  private static final long QUIET_MICROS = MARGIN.toMillis() * 1000;
  private static final int QUIET_BEATS = 3;

  /** Statements that can change rows with no event, or put other rows under a table's name. */
  private static final Pattern REWRITES =
      Pattern.compile(
          "(?i)\\b(rename|partition|modify|change|switch|tablespace|convert|default|generated|auto_increment"
              + "|ignore|unused|truncate|cascade|set\\s+null|drop(?!\\s+(index|key|check)\\b))\\b|\\bas\\s*\\(");

  /** The other table of EXCHANGE PARTITION, which the connector does not name. */
  private static final Pattern EXCHANGED =
      Pattern.compile(
          "(?i)\\bwith\\s+table\\s+(?:%1$s\\s*\\.\\s*)?%1$s"
              .formatted("(`[^`]+`|\"[^\"]+\"|[^\\s.;`\"]+)"));

  private static final Pattern LAST_TWO_NAMES =
      Pattern.compile("\"((?:[^\"]|\"\")*)\"\\.\"((?:[^\"]|\"\")*)\"$");

  private final boolean endsKnown;
  private final @Nullable LogMarks marks;
  private Map<String, ?> lastChange = Map.of();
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
   * @param marks null if the database cannot say where its log ends
   */
  RelationalFramer(boolean endsKnown, @Nullable LogMarks marks) {
    this.marks = marks;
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
    lastChange = record.sourceOffset();
    if (marks == null) {
      log.advanceWatermark(change.timeMicros() - QUIET_MICROS);
    }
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
    if (!begun && marks != null) {
      log.advanceWatermark(marks.reachedAt(endsKnown ? record.sourceOffset() : lastChange));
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
    log.advanceWatermark(marks == null ? presumed(offset, value) : marks.reachedAt(offset));
    log.commit();
  }

  private long presumed(Map<String, ?> offset, Struct value) {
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
    boolean quiet = quietBeats == QUIET_BEATS && sent - quietSince >= QUIET_MICROS;
    return Math.max(quiet ? sent : 0, begun ? 0 : time) - QUIET_MICROS;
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
        Matcher other = EXCHANGED.matcher(String.valueOf(field(value, "ddl")));
        if (other.find()) {
          boolean upper = field(value, "schemaName") != null;
          String schema =
              other.group(1) != null
                  ? unquoted(other.group(1), upper)
                  : id.group(1).replace("\"\"", "\"");
          log.rewrite(new TableName(schema, unquoted(other.group(2), upper)));
        }
        log.rewrite(
            new TableName(id.group(1).replace("\"\"", "\""), id.group(2).replace("\"\"", "\"")));
      }
    }
  }

  /** Oracle, which has schemas, folds a bare name to capitals. */
  private static String unquoted(String name, boolean upper) {
    if (name.startsWith("`") || name.startsWith("\"")) {
      return name.substring(1, name.length() - 1);
    }
    return upper ? name.toUpperCase(Locale.ROOT) : name;
  }

  private void commit(StreamListener log) {
    hasChanges = false;
    log.commit();
  }
}
