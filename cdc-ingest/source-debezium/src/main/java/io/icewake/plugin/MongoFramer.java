package io.icewake.plugin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.icewake.config.ReplicationMode;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ControlRecordType;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorDialect.StreamListener;
import io.icewake.plugin.MongoDdlStream.NameChange;
import io.icewake.plugin.loader.PluginErrorCode;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A change stream has no ends of transactions. One has ended when a change of another comes, or the
 * server has nothing more to give. The connector's own markers are no use: they come only with the
 * next change, and carry its offset.
 *
 * <p>What the connector leaves out is merged in here. A {@link NameChange} comes before any record
 * of its time, as a transaction of its own, so that a replay has the same positions. Records wait
 * while an update among them lacks its document, so that one read can serve many.
 */
final class MongoFramer implements ConnectorDialect.TransactionFramer {
  private static final Logger LOG = LoggerFactory.getLogger(MongoFramer.class);
  private static final int MAX_WAITING = 512;
  private static final String TOKEN = "resume_token";

  // icewake's own keys in an offset, which the connector ignores.
  private static final String LAST_EVENT = "icewake.last_event";
  private static final String SCOPE = "icewake.scope";
  private static final String LOOKUP = "icewake.lookup";

  /** A resume token is a document whose only text starts with a cluster time, in hex. */
  private static final Pattern CLUSTER_TIME = Pattern.compile("(?s)_data\0.{4}82(\\p{XDigit}{16})");

  /** After the time come version, kind, place in the transaction, and then this flag. */
  private static final Pattern INVALIDATED =
      Pattern.compile("(?s)_data\0.{4}82\\p{XDigit}{16}2B0[24]2C0100296F");

  private final MongoSettings mongo;
  private final MongoQueries server;
  private final MongoFieldRules fields;
  private final Map<String, Object> ownKeys;
  private final List<Waiting> waiting = new ArrayList<>();

  /** By table id, the time of the newest document that was read ahead of the log. */
  private final Map<String, Long> readAhead = new HashMap<>();

  private volatile @Nullable MongoDdlStream ddl;
  private Map<String, ?> offset;
  private long lastEvent;
  private @Nullable String transaction;

  private record Waiting(SourceRecord record, @Nullable ChangeEnvelope change, long time) {}

  /** Takes the offset at which the connector resumes, which is empty for a new stream. */
  MongoFramer(
      MongoSettings mongo, MongoQueries server, MongoFieldRules fields, Map<String, ?> offset) {
    this.mongo = mongo;
    this.server = server;
    this.fields = fields;
    this.offset = offset;
    ownKeys = Map.of(SCOPE, mongo.scope(), LOOKUP, mongo.usesLookupOnly());
  }

  @Override
  public void accept(SourceRecord record, @Nullable ChangeEnvelope change, StreamListener log) {
    boolean heartbeat = ControlRecordType.of(record) == ControlRecordType.HEARTBEAT;
    if (change == null && !(heartbeat && record.sourceOffset().get(TOKEN) != null)) {
      return;
    }
    long time = time(record.sourceOffset());
    MongoDdlStream names = ddl;
    if (names == null) {
      names = start(time, log);
      ddl = names;
    }
    for (List<NameChange> due = names.next(time); !due.isEmpty(); due = names.next(time)) {
      flush(log);
      endTransaction(log);
      passed(due.get(0).time() - 1, log);
      due.forEach(event -> apply(event, log));
      resumeAt(record, log);
      log.commit();
    }
    waiting.add(new Waiting(record, change, time));
    if (change == null
        || waiting.size() >= MAX_WAITING
        || (waiting.size() == 1 && !needsLookup(change))) {
      flush(log);
    }
  }

  @Override
  public void close() {
    MongoDdlStream names = ddl;
    if (names != null) {
      names.close();
    }
  }

  private MongoDdlStream start(long firstTime, StreamListener log) {
    long start = offset.isEmpty() ? firstTime : time(offset);
    long stored = offset.get(LAST_EVENT) instanceof Number time ? time.longValue() : 0;
    if (mongo.scope().equals(offset.get(SCOPE))) {
      lastEvent = stored;
      MongoRestoreCheck.require(server, lastEvent);
    } else {
      lastEvent = MongoRestoreCheck.findLastEvent(server, start);
    }
    // The connector has been looking documents up, so any table may have some from after here.
    if (!offset.isEmpty()
        && mongo.completesUpdates()
        && !Boolean.FALSE.equals(offset.get(LOOKUP))) {
      readAhead.put(SchemaChangeEvent.EVERY_TABLE, server.now());
      log.signal(new MongoEvent.LookedAhead(SchemaChangeEvent.EVERY_TABLE, micros(start)));
    }
    return new MongoDdlStream(
        server, Math.max(start, stored), () -> MongoRestoreCheck.require(server, lastEvent));
  }

  /** A table keeps its last rows when its name is given up, and is copied when that is taken. */
  private void apply(NameChange event, StreamListener log) {
    lastEvent = event.time();
    TableName from = event.from();
    TableName to = event.to();
    if (from != null && readAhead.containsKey(EnvelopeConverter.tableId(from))) {
      log.signal(new MongoEvent.LookupsLost(EnvelopeConverter.tableId(from), micros(lastEvent)));
    }
    if (from != null && to != null) {
      fields.renamed(event.uuid(), from, to).ifPresent(problem -> refuse(to, problem, log));
    }
    if (to != null) {
      log.rewrite(to);
    }
  }

  private boolean needsLookup(ChangeEnvelope change) {
    if (!change.lacksDocument() || !mongo.completesUpdates()) {
      return false;
    }
    TableName table = change.table();
    return mongo.settings().source().includes(table.schema(), table.table());
  }

  private void flush(StreamListener log) {
    if (waiting.isEmpty()) {
      return;
    }
    Map<TableName, MongoLookups> lookups = new HashMap<>();
    for (Waiting next : waiting) {
      ChangeEnvelope change = next.change;
      if (change != null && needsLookup(change) && !isHistory(change.table())) {
        lookups.computeIfAbsent(change.table(), this::newLookups);
      }
      MongoLookups own = change == null || lookups.isEmpty() ? null : lookups.get(change.table());
      if (change != null && own != null) {
        own.add(change, next.time);
      }
    }
    lookups.values().forEach(own -> own.finish(waiting.get(waiting.size() - 1).time));
    waiting.forEach(next -> frame(next, lookups, log));
    waiting.clear();
  }

  /** A soft-delete table needs the last version of a document that is gone by the horizon. */
  private MongoLookups newLookups(TableName table) {
    long horizon = readAhead.getOrDefault(EnvelopeConverter.tableId(table), 0L);
    return new MongoLookups(server, table, mode(table) == ReplicationMode.MIRROR ? horizon : 0);
  }

  private void frame(Waiting next, Map<TableName, MongoLookups> lookups, StreamListener log) {
    offset = next.record.sourceOffset();
    Object number = offset.get("txnNumber");
    boolean idle = eventTime(offset) == 0;
    String own = idle || number == null ? null : offset.get("lsid") + " " + number;
    if (!idle && transaction != null && !transaction.equals(own)) {
      log.commit();
    }
    transaction = own;
    ChangeEnvelope change = next.change;
    if (change != null) {
      lastEvent = next.time;
      MongoLookups read = lookups.isEmpty() ? null : lookups.get(change.table());
      if (read != null && next.time <= read.readAhead()) {
        lookedAhead(change.table(), read.readAhead(), log);
      } else if (needsLookup(change) && isHistory(change.table())) {
        refuse(
            change.table(),
            new Problem(
                PluginErrorCode.MONGODB_POST_IMAGES_MISSING,
                "An update has no post-image, so the history would lack a version.",
                "Enable changeStreamPreAndPostImages on the collection, and keep post-images for as long as the oplog."),
            log);
      }
    }
    // The changes of a batched write share one time, so more of that time may follow.
    passed(idle ? next.time : next.time - 1, log);
    if (change != null) {
      log.change(change);
    }
    resumeAt(next.record, log);
    if (transaction == null) {
      log.commit();
    }
  }

  /** Said with each change, since a table that already has a transaction skips all of it. */
  private void lookedAhead(TableName table, long time, StreamListener log) {
    String id = EnvelopeConverter.tableId(table);
    if (!readAhead.containsKey(id)) {
      LOG.info(
          "{} commits once it has caught up, since MongoDB no longer has its documents as they were. Post-images would avoid the wait.",
          table);
    }
    readAhead.merge(id, time, Math::max);
    log.signal(new MongoEvent.LookedAhead(id, micros(lastEvent)));
  }

  /** Whoever waits for the log to reach a time wants true tables, so it waits for those too. */
  private void passed(long time, StreamListener log) {
    for (String id : List.copyOf(readAhead.keySet())) {
      if (readAhead.getOrDefault(id, 0L) <= time) {
        readAhead.remove(id);
        log.signal(new MongoEvent.LookupsPassed(id, micros(time)));
      }
    }
    if (readAhead.isEmpty()) {
      log.advanceWatermark(time);
    }
  }

  private void endTransaction(StreamListener log) {
    if (transaction != null) {
      transaction = null;
      log.commit();
    }
  }

  /** Gives the log the offset of the last record that was framed, in a record's partition. */
  private void resumeAt(SourceRecord record, StreamListener log) {
    Map<String, Object> stored = new HashMap<>(offset);
    stored.putAll(ownKeys);
    stored.put(LAST_EVENT, lastEvent);
    log.resumeAfter(new SourceRecord(record.sourcePartition(), stored, record.topic(), null, null));
  }

  private void refuse(TableName table, Problem problem, StreamListener log) {
    String id = EnvelopeConverter.tableId(table);
    log.signal(new MongoEvent.ChangesRefused(id, micros(lastEvent), problem));
  }

  private boolean isHistory(TableName table) {
    return mode(table) == ReplicationMode.HISTORY;
  }

  private ReplicationMode mode(TableName table) {
    return mongo.settings().table(table.schema(), table.table()).mode();
  }

  /**
   * The time of an offset's change, or 0 if the stream was idle. A heartbeat has the offset of the
   * last change, which the connector may have filtered out. While such changes keep coming, the
   * stream is never idle, and they alone move it on.
   */
  private static long eventTime(Map<String, ?> offset) {
    return offset.get("sec") instanceof Number seconds
            && offset.get("ord") instanceof Number ordinal
            && seconds.longValue() > 0
        ? MongoDialect.time(seconds.longValue(), ordinal.longValue())
        : 0;
  }

  /** The time of an offset's change, or else up to which the server had nothing more to give. */
  private static long time(Map<String, ?> offset) {
    long event = eventTime(offset);
    if (event != 0) {
      return event;
    }
    String token =
        new String(Base64.getDecoder().decode(String.valueOf(offset.get(TOKEN))), ISO_8859_1);
    // The connector would go on sending heartbeats from the dead stream.
    if (INVALIDATED.matcher(token).find()) {
      throw new SetupException(
          StandardErrorCode.SOURCE_CHANGED,
          "MongoDB ended the change stream, since capture.target was dropped or renamed.",
          "Run `icewake resync --all`.");
    }
    Matcher time = CLUSTER_TIME.matcher(token);
    return time.find() ? Long.parseUnsignedLong(time.group(1), 16) : 0;
  }

  private static long micros(long time) {
    return (time >>> 32) * 1_000_000;
  }
}
