package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.config.Settings;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorPosition.Watermark;
import io.icewake.plugin.loader.ConnectorPlugin;
import io.icewake.plugin.loader.PluginErrorCode;
import io.icewake.source.CaptureOptions;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * MongoDB's connector knows no collection until it has a document, and reports no drop or rename,
 * so the server itself is asked.
 */
final class MongoDialect implements ConnectorDialect {
  private static final String PLAN_FOR_ONE_ID =
      "{explain: {find: %s, filter: {_id: 0}}, verbosity: 'queryPlanner'}";

  private final Settings settings;
  private final MongoSettings mongo;
  private final MongoFieldRules fields;
  private final Supplier<PluginMongoClient> connect;
  private final Map<String, Long> estimates = new ConcurrentHashMap<>();
  private @Nullable PluginMongoClient client;

  /** Connects when it is first asked, with the settings of the connector's own client. */
  MongoDialect(Settings settings, ConnectorPlugin plugin, Map<String, String> properties) {
    this.settings = settings;
    mongo = new MongoSettings(settings);
    fields = new MongoFieldRules(mongo);
    connect = () -> new PluginMongoClient(plugin, mongo, mongo.configure(properties));
  }

  /** Whether an update that lacks its document is a fault, and not of a deleted one. */
  static boolean usesPostImages(Settings settings) {
    return new MongoSettings(settings).usesPostImagesOnly();
  }

  static long time(long seconds, long ordinal) {
    return seconds << 32 | ordinal;
  }

  static long time(JsonNode timestamp) {
    return time(timestamp.at("/$timestamp/t").asLong(), timestamp.at("/$timestamp/i").asLong());
  }

  @Override
  public Map<String, String> configure(Map<String, String> properties) {
    return mongo.configure(properties);
  }

  @Override
  public List<CapturedTable> tables() {
    boolean sharded = isSharded();
    List<CapturedTable> tables = new ArrayList<>();
    for (String database : mongo.database().map(List::of).orElseGet(() -> client().databases())) {
      for (JsonNode collection : client().collections(database)) {
        TableName name = new TableName(database, collection.path("name").asText());
        if (!name.table().startsWith("system.")
            && !MongoFieldRules.isTemporary(name)
            && mongo.collection().orElse(name).equals(name)
            && settings.source().includes(database, name.table())) {
          tables.add(describe(name, collection, sharded));
        }
      }
    }
    tables.sort(Comparator.comparing(CapturedTable::identifier));
    return tables;
  }

  @Override
  public List<Finding> findings() {
    List<Finding> findings = new ArrayList<>();
    findings.add(
        Finding.ok(
            "With MongoDB, each change counts once across restarts, and a copy is published in one commit. Dropped, renamed and new collections are noticed, and so is a restore from a backup."));
    if (mongo.usesLookupOnly()) {
      findings.add(
          Finding.warning(
              PluginErrorCode.MONGODB_POST_IMAGES_MISSING,
              "With lookup, an update brings its document as it is when the update is read, so a table is a true state only once it has caught up.",
              "To make every snapshot one, remove source.debezium.%s."
                  .formatted(MongoSettings.UPDATES)));
    }
    if (isSharded()) {
      findings.add(
          Finding.warning(
              PluginErrorCode.MONGODB_SHARDED,
              "Each shard logs its own part of a transaction, so a snapshot can have one part without the others until the next commit.",
              ""));
    } else if (!mongo.usesLookupOnly()) {
      findings.add(
          Finding.ok(
              mongo.usesPostImagesOnly()
                  ? "With post-images, every snapshot is a true state."
                  : "Every snapshot is a true state: an update's document is its post-image where the collection keeps those, and is otherwise read as of the update."));
    }
    return findings;
  }

  @Override
  public Watermark now() {
    return new Watermark(client().now());
  }

  @Override
  public TransactionFramer newFramer(ConnectorOffset from, ConnectorSchemaHistory history) {
    fields.storeIn(history);
    return new MongoFramer(mongo, client(), fields, from.values());
  }

  @Override
  public TableDecoder decoder(TableDecoder plain) {
    return new MongoTableDecoder(plain, fields);
  }

  @Override
  public synchronized void close() {
    if (client != null) {
      client.close();
    }
  }

  private synchronized PluginMongoClient client() {
    if (client == null) {
      client = connect.get();
    }
    return client;
  }

  private boolean isSharded() {
    return client().hello().path("msg").asText().equals("isdbgrid");
  }

  private CapturedTable describe(TableName name, JsonNode collection, boolean sharded) {
    CaptureOptions options = CaptureOptions.of(settings, name);
    String uuid = collection.at("/info/uuid/$binary/base64").asText();
    Finding obstacle =
        Optional.ofNullable(obstacle(name, collection, options))
            .or(() -> fields.exposure(uuid, name).map(why -> Finding.of(Severity.WARNING, why)))
            .or(() -> sharded && options.key().isEmpty() ? sharedIds(name) : Optional.empty())
            .orElse(null);
    if (obstacle != null) {
      return CapturedTable.refused(name, name.toString(), obstacle);
    }
    try {
      ConnectorSchema schema = new ConnectorSchema(EnvelopeDecoder.ofDocuments(options.key()));
      String count = "{count: %s}".formatted(Json.write(name.table()));
      long rows =
          estimates.computeIfAbsent(
              uuid, unused -> client().command(name.schema(), count).path("n").asLong());
      String identity = MongoTableDecoder.identity(uuid, name, fields);
      return new CapturedTable(
          name, name.toString(), PluginTableDetails.of(schema, identity), null, rows);
    } catch (UnreadableRecordException e) {
      return CapturedTable.refused(name, name.toString(), e);
    }
  }

  private @Nullable Finding obstacle(TableName name, JsonNode collection, CaptureOptions options) {
    if (!collection.path("type").asText().equals("collection")) {
      return Finding.warning(
          StandardErrorCode.TABLE_UNSUPPORTED,
          name + " is a view or a time series, whose changes the change stream does not carry.",
          "Exclude it.");
    }
    if (name.table().contains(",")) {
      return Finding.warning(
          StandardErrorCode.TABLE_UNSUPPORTED,
          name + " has a comma in its name, which the connector's settings cannot hold.",
          "Rename or exclude it.");
    }
    if (options.confidential().test("_id")) {
      return Finding.error(
          StandardErrorCode.TABLE_KEY_UNUSABLE,
          "The _id of " + name + " cannot be hidden, since the stored resume tokens hold ids.",
          "Set it to keep under `columns`.");
    }
    if (name.table().contains(".") && mongo.collection().isPresent()) {
      return Finding.error(
          StandardErrorCode.TABLE_UNSUPPORTED,
          name + " has a dot in its name, at which the connector would cut capture.target short.",
          "Set capture.scope to database, and choose the collection with source.include.");
    }
    boolean images = collection.at("/options/changeStreamPreAndPostImages/enabled").asBoolean();
    if (mongo.usesPostImagesOnly() && !images) {
      return Finding.warning(
          PluginErrorCode.MONGODB_POST_IMAGES_MISSING,
          name + " keeps no post-images, so its updates would come without their documents.",
          "Enable changeStreamPreAndPostImages on it with collMod.");
    }
    if (options.appendOnly() && (mongo.usesLookupOnly() || !images)) {
      return Finding.error(
          PluginErrorCode.MONGODB_POST_IMAGES_MISSING,
          "A history of " + name + " needs each document as it was after each update.",
          mongo.usesLookupOnly()
              ? "Enable changeStreamPreAndPostImages on it, and remove source.debezium.%s."
                  .formatted(MongoSettings.UPDATES)
              : "Enable changeStreamPreAndPostImages on it with collMod.");
    }
    return null;
  }

  /**
   * Each shard keeps _id unique by itself. The role {@code read} may not see the shard key, but a
   * query's plan shows whether one id could be on several shards.
   */
  private Optional<Finding> sharedIds(TableName name) {
    JsonNode plan =
        client().command(name.schema(), PLAN_FOR_ONE_ID.formatted(Json.write(name.table())));
    return plan.at("/queryPlanner/winningPlan/shards").size() <= 1
        ? Optional.empty()
        : Optional.of(
            Finding.warning(
                PluginErrorCode.MONGODB_SHARDED,
                name + " is not sharded by _id, so documents on different shards may share one.",
                "If the application keeps _id unique, set the table's `key` to [_id]."));
  }
}
