package io.icewake.plugin;

import static java.util.Map.entry;

import io.icewake.config.Settings;
import io.icewake.embedded.ConnectorErrorCode;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The connector's settings: the user's, without any that would lose or spoil data in silence. */
final class ConnectorSettings {
  /** Not Debezium's own, which a row that quotes Debezium's manual might hold. */
  static final String PLACEHOLDER = "__icewake_unavailable_5c1f9e7b24d8";

  private static final String MONGODB_FILTER = "snapshot.collection.filter.overrides";

  /** The values that each key may have. The first is its default. A connector ignores others'. */
  private static final Map<String, List<String>> CHOICES =
      Map.ofEntries(
          only("errors.max.retries", "0"),
          only("skipped.operations", "none"),
          only("skip.messages.without.change", "false"),
          only("event.processing.failure.handling.mode", "fail"),
          only("event.converting.failure.handling.mode", "fail"),
          only("event.deserialization.failure.handling.mode", "fail"),
          only("inconsistent.schema.handling.mode", "fail"),
          only("schema.history.internal.skip.unparseable.ddl", "false"),
          only("include.schema.changes", "true"),
          only("include.unknown.datatypes", "true"),
          only("enable.time.adjuster", "false"),
          only("bigint.unsigned.handling.mode", "precise"),
          only("interval.handling.mode", "string"),
          only("field.name.adjustment.mode", "none"),
          only("column.propagate.source.type", ".*"),
          only("unavailable.value.placeholder", PLACEHOLDER),
          only("snapshot.max.threads", "1"),
          only("lob.enabled", "true"),
          only("slot.drop.on.stop", "false"),
          only("lsn.flush.mode", "connector"),
          only("plugin.name", "pgoutput"),
          only("offset.mismatch.strategy", "trust_offset"),
          only("connect.keep.alive", "false"),
          only("gtid.source.filter.dml.events", "false"),
          entry("tombstones.on.delete", List.of("false", "true")),
          entry("decimal.handling.mode", List.of("precise", "string")),
          entry("hstore.handling.mode", List.of("map", "json")),
          entry("json.serialization.mode", List.of("legacy", "strict")),
          entry("cursor.oversize.handling.mode", List.of("split", "fail")),
          entry(
              "capture.mode",
              List.of("change_streams_update_full", "change_streams_update_full_with_pre_image")));

  private static final Map<String, String> DEFAULTS =
      Map.of(
          "heartbeat.interval.ms", "200",
          "poll.interval.ms", "25",
          "max.batch.size", "512",
          "max.queue.size.in.bytes", Integer.toString(16 << 20),
          "retriable.restart.connector.wait.ms", "50",
          "executor.shutdown.timeout.ms", "1000",
          "extended.headers.enabled", "false",
          "cursor.max.await.time.ms", "200",
          "mongodb.server.selection.timeout.ms", "10000",
          // MySQL's heartbeats come at a fraction of this.
          "connect.keep.alive.interval.ms", "500");

  private static final String OWN = "icewake sets it itself";
  private static final String PARTIAL = "the copy would then lack rows";

  /** Patterns over key=value. */
  private static final Map<String, String> REFUSED =
      Map.ofEntries(
          entry("(name|topic\\.prefix|tasks\\.max|provide\\.transaction\\.metadata)=.*", OWN),
          entry("(snapshot\\.mode|notification\\.|post\\.processors|offset\\.storage).*", OWN),
          entry("(transaction\\.metadata\\.factory|sourceinfo\\.struct\\.maker)=.*", OWN),
          entry("schema\\.history\\.internal(=|\\.kafka|\\.file|\\.icewake).*", OWN),
          entry("(icewake|record\\.processing|task\\.management)\\..*", OWN),
          entry("internal\\.log\\.position\\.check.*", OWN),
          entry("connector\\.class=.*", "source.connector names the class"),
          entry(
              "(transforms|predicates|(key|value|header)\\.converter|converter\\.).*",
              "icewake takes the records as the connector makes them"),
          entry("signal\\..*", "`icewake resync` makes new copies"),
          entry("snapshot\\.(select\\.statement|collection\\.filter)\\.overrides.*", PARTIAL),
          entry("snapshot\\.(include\\.collection\\.list|query\\.mode).*", PARTIAL),
          entry(
              "snapshot\\.isolation\\.mode=read_uncommitted",
              "the copy could hold rows that were rolled back"),
          entry("(cursor\\.pipeline|capture\\.start\\.op\\.time).*", "changes would be left out"),
          entry(
              "(flush\\.lsn\\.source|internal\\.slot\\.seek).*|slot\\.stream\\.params=.*",
              "changes could be left out"),
          entry(
              "log\\.mining\\.(username|clientid)\\.(in|ex)clude\\.list=.+",
              "some sessions' changes would be left out"),
          entry(
              "log\\.mining\\.(transaction\\.retention\\.ms|buffer\\.transaction\\.events\\.threshold)=(?!0$).*",
              "long or large transactions would be discarded"),
          entry("message\\.key\\.columns=.*", "a table's `key` under `tables` does that"),
          entry("time\\.precision\\.mode=connect", "it cuts times to milliseconds"),
          entry("heartbeat\\.interval\\.ms=(0+|-.*)", "heartbeats show that the log is quiet"),
          entry("database\\.names=.*,.*", "a pipeline reads one database"),
          entry(
              "mongodb\\.connection\\.string=.*[?&](readpreference=(?!primary(&|$))|readconcernlevel=(?!majority(&|$))).*",
              "with this read preference or concern, a copy could be older than the log or be rolled back"));

  private final Settings settings;
  private final Supplier<String> connectorClass;

  /** Refuses every key that would break a promise. */
  ConnectorSettings(Settings settings, Supplier<String> connectorClass) {
    this.settings = settings;
    this.connectorClass = connectorClass;
    List<Problem> faults = new ArrayList<>();
    new TreeMap<>(settings.source().debezium())
        .forEach((key, value) -> check(key, value.strip().toLowerCase(Locale.ROOT), faults));
    if (!faults.isEmpty()) {
      throw SetupException.of(faults);
    }
  }

  /** For the task that is the log. */
  Map<String, String> forLog() {
    Map<String, String> properties = common("icewake_" + settings.name());
    properties.put("snapshot.mode", "no_data");
    properties.put("provide.transaction.metadata", "true");
    properties.put("internal.log.position.check.enable", "true");
    return properties;
  }

  boolean isMongoDb() {
    return connectorClass.get().endsWith(".MongoDbConnector");
  }

  /** For a task that reads tables and no log. It needs no locks, since its offset is not used. */
  Map<String, String> forSnapshot(@Nullable String identifier) {
    // Debezium waits for a minute if a task's metrics have the name of another's.
    Map<String, String> properties = common("icewake_" + UUID.randomUUID());
    properties.put("snapshot.mode", "initial_only");
    properties.put("snapshot.locking.mode", "none");
    if (identifier == null) {
      return properties;
    }
    // A list of patterns, in which a quoted comma would still separate two.
    StringBuilder pattern = new StringBuilder();
    identifier.codePoints().forEach(point -> pattern.append("\\x{%x}".formatted(point)));
    properties.put("snapshot.include.collection.list", pattern.toString());
    if (isMongoDb()) {
      // Reads along the index of ids. In natural order, a document that is deleted and inserted
      // again during the copy would be met twice.
      properties.put(MONGODB_FILTER, identifier);
      properties.put(MONGODB_FILTER + "." + identifier, "{\"_id\": {\"$gte\": {\"$minKey\": 1}}}");
    }
    return properties;
  }

  /** Changes with the settings that choose the connector's tables. */
  int filters() {
    Map<String, String> filters = new HashMap<>(settings.source().debezium());
    filters.keySet().removeIf(key -> !key.matches(".*clude\\.list|capture\\.(scope|target)"));
    return filters.hashCode();
  }

  private Map<String, String> common(String name) {
    Map<String, String> properties = new HashMap<>(DEFAULTS);
    CHOICES.forEach((key, values) -> properties.put(key, values.get(0)));
    if (!isMongoDb()) {
      // Oracle's connector has a key of this name too, with other values.
      properties.remove("capture.mode");
    }
    properties.put("slot.name", settings.source().slot());
    properties.put("publication.name", settings.source().publication());
    properties.putAll(settings.source().debezium());
    properties.put("connector.class", connectorClass.get());
    properties.put("name", name);
    properties.put("topic.prefix", name);
    properties.put("notification.enabled.channels", "sink");
    properties.put("notification.sink.topic.name", "notifications");
    return properties;
  }

  private static void check(String key, String value, List<Problem> faults) {
    List<String> choices = CHOICES.get(key);
    if (choices != null && !choices.contains(value)) {
      String cause =
          "source.debezium.%s must be %s, or changes could be lost or spoilt."
              .formatted(key, String.join(" or ", choices));
      faults.add(new Problem(ConnectorErrorCode.CONNECTOR_SETTING_REFUSED, cause, "Remove it."));
    }
    REFUSED.forEach(
        (pattern, reason) -> {
          if ((key + "=" + value).matches("(?s)" + pattern)) {
            String cause = "source.debezium.%s is refused: %s.".formatted(key, reason);
            faults.add(new Problem(ConnectorErrorCode.CONNECTOR_SETTING_REFUSED, cause, ""));
          }
        });
  }

  private static Map.Entry<String, List<String>> only(String key, String value) {
    return entry(key, List.of(value));
  }
}
