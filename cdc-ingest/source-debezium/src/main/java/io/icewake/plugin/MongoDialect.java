package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.config.ColumnRule;
import io.icewake.config.ReplicationMode;
import io.icewake.config.Settings;
import io.icewake.config.TableSettings;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.SetupException;
import io.icewake.plugin.host.ConnectorPlugin;
import io.icewake.plugin.host.ConnectorTask;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * MongoDB's connector knows no collection until it has a document, and hears of no drop or rename,
 * so the server itself is asked.
 */
final class MongoDialect implements ConnectorDialect {
  private static final String UPDATES = "capture.mode.full.update.type";
  private static final String FILTER = "snapshot.collection.filter.overrides";

  private final Settings settings;
  private final ConnectorPlugin plugin;
  private final ConnectorSettings connector;
  private final Map<String, Long> estimates = new ConcurrentHashMap<>();
  private @Nullable PluginMongoClient client;

  MongoDialect(Settings settings, ConnectorPlugin plugin, ConnectorSettings connector) {
    this.settings = settings;
    this.plugin = plugin;
    this.connector = connector;
  }

  /** Whether an update brings the document as it then was, and not as it is when it is read. */
  static boolean usesPostImages(Settings settings) {
    return setting(settings, UPDATES).equalsIgnoreCase("post_image");
  }

  static long time(long seconds, long ordinal) {
    return seconds << 32 | ordinal;
  }

  @Override
  public List<CapturedTable> tables() {
    String scope = setting(settings, "capture.scope");
    String target = setting(settings, "capture.target");
    boolean one = scope.equalsIgnoreCase("collection");
    List<CapturedTable> tables = new ArrayList<>();
    for (String database :
        one || scope.equalsIgnoreCase("database")
            ? List.of(target.replaceFirst("\\..*", ""))
            : client().databases()) {
      for (JsonNode collection : client().collections(database)) {
        TableName name = new TableName(database, collection.path("name").asText());
        if (!name.table().startsWith("system.")
            && (!one || name.toString().equals(target))
            && settings.source().includes(database, name.table())) {
          tables.add(describe(name, collection));
        }
      }
    }
    tables.sort(Comparator.comparing(CapturedTable::identifier));
    return tables;
  }

  @Override
  public List<CapturedTable> tables(ConnectorTask task) {
    return tables();
  }

  @Override
  public List<Finding> findings() {
    List<Finding> findings = new ArrayList<>();
    findings.add(
        finding(
            Severity.OK,
            null,
            "With MongoDB, each change counts once across restarts, a copy is published in one commit, and dropped, renamed and new collections are noticed.",
            ""));
    findings.add(
        finding(
            Severity.OK,
            null,
            "With MongoDB, `verify` compares only a quiet collection, and icewake may notice neither a restore from files nor a collection that is renamed and renamed back.",
            ""));
    findings.add(
        usesPostImages(settings)
            ? finding(
                Severity.OK,
                null,
                "With post-images, every snapshot is a true state, except from when a collection is replaced until its new copy.",
                "")
            : finding(
                Severity.WARNING,
                null,
                "An update brings its document as it is when the update is read, so a table is a true state only once it has caught up.",
                "To make every snapshot one, enable changeStreamPreAndPostImages on each collection, and set source.debezium.%s to post_image."
                    .formatted(UPDATES)));
    if (hello().path("msg").asText().equals("isdbgrid")) {
      findings.add(
          finding(
              Severity.WARNING,
              null,
              "A sharded collection keeps _id unique only within a shard, and documents that share one spoil the mirror.",
              "Make sure that the application keeps it unique."));
    }
    return findings;
  }

  @Override
  public long now() {
    JsonNode time = hello().path("operationTime").path("$timestamp");
    return time(time.path("t").asLong(), time.path("i").asLong());
  }

  @Override
  public TransactionFramer newFramer() {
    return new MongoFramer();
  }

  @Override
  public boolean allowsSecondReader() {
    return true;
  }

  /**
   * Reads along the index of ids. In natural order, a document that is deleted and inserted again
   * during the copy would be met twice.
   */
  @Override
  public Map<String, String> snapshotSettings(CapturedTable table) {
    return Map.of(
        FILTER,
        table.identifier(),
        FILTER + "." + table.identifier(),
        "{\"_id\": {\"$gte\": {\"$minKey\": 1}}}");
  }

  @Override
  public synchronized void close() {
    if (client != null) {
      client.close();
    }
  }

  private synchronized PluginMongoClient client() {
    if (client == null) {
      client = new PluginMongoClient(plugin, connector.forLog());
    }
    return client;
  }

  private JsonNode hello() {
    JsonNode hello = client().command("admin", "hello", 1);
    if (!hello.has("operationTime")) {
      throw new SetupException(
          "This MongoDB server is no replica set, so it has no change stream. Start it with --replSet, and initiate the set.");
    }
    return hello;
  }

  private CapturedTable describe(TableName name, JsonNode collection) {
    TableSettings rules = settings.table(name.schema(), name.table());
    Finding obstacle = obstacle(name, collection, rules);
    if (obstacle == null) {
      try {
        String uuid = collection.at("/info/uuid/$binary/base64").asText();
        ConnectorSchema layout = ConnectorSchema.of(EnvelopeDecoder.ofDocuments(rules.key()), uuid);
        long rows =
            estimates.computeIfAbsent(
                uuid,
                unused ->
                    client().command(name.schema(), "count", name.table()).path("n").asLong());
        return new CapturedTable(name, name.toString(), layout, null, rows);
      } catch (UnreadableRecordException e) {
        obstacle =
            finding(
                Severity.ERROR,
                name,
                name + " cannot be mirrored.",
                String.valueOf(e.getMessage()));
      }
    }
    return new CapturedTable(name, name.toString(), null, obstacle, 0);
  }

  private @Nullable Finding obstacle(TableName name, JsonNode collection, TableSettings rules) {
    if (!collection.path("type").asText().equals("collection")) {
      return finding(
          Severity.WARNING,
          name,
          name + " is a view or a time series, whose changes the change stream does not carry.",
          "Exclude it.");
    }
    if (name.table().contains(",")) {
      return finding(
          Severity.WARNING,
          name,
          name + " has a comma in its name, which the connector's settings cannot hold.",
          "Rename or exclude it.");
    }
    if (rules.rule("_id") == ColumnRule.DROP || rules.rule("_id") == ColumnRule.HASH) {
      return finding(
          Severity.ERROR,
          name,
          "The _id of " + name + " cannot be hidden, since the stored resume tokens hold ids.",
          "Set it to keep under `columns`.");
    }
    boolean images = collection.at("/options/changeStreamPreAndPostImages/enabled").asBoolean();
    if (usesPostImages(settings) && !images) {
      return finding(
          Severity.WARNING,
          name,
          name + " keeps no post-images, so its updates would come without their documents.",
          "Enable changeStreamPreAndPostImages on it with collMod.");
    }
    if (rules.mode() == ReplicationMode.HISTORY && !usesPostImages(settings)) {
      return finding(
          Severity.ERROR,
          name,
          "A history of " + name + " needs each document as it was after each update.",
          "Enable changeStreamPreAndPostImages, and set source.debezium.%s to post_image."
              .formatted(UPDATES));
    }
    return null;
  }

  private static String setting(Settings settings, String key) {
    return settings.source().debezium().getOrDefault(key, "").strip();
  }

  private static Finding finding(
      Severity severity, @Nullable TableName table, String message, String fix) {
    return new Finding(severity, table, message, fix, List.of());
  }
}
