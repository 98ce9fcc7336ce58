package io.icewake.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.config.Settings;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorPosition.Watermark;
import io.icewake.plugin.loader.PluginErrorCode;
import io.icewake.source.CaptureOptions;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * MongoDB's connector knows no collection until it has a document, and reports no drop or rename,
 * so the server itself is asked.
 */
final class MongoDialect implements ConnectorDialect {
  private static final String UPDATES = "capture.mode.full.update.type";

  private final Settings settings;
  private final Supplier<PluginMongoClient> connect;
  private final Map<String, Long> estimates = new ConcurrentHashMap<>();
  private @Nullable PluginMongoClient client;

  MongoDialect(Settings settings, Supplier<PluginMongoClient> connect) {
    this.settings = settings;
    this.connect = connect;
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
  public List<Finding> findings() {
    List<Finding> findings = new ArrayList<>();
    findings.add(
        Finding.ok(
            "With MongoDB, each change counts once across restarts, a copy is published in one commit, and dropped, renamed and new collections are noticed."));
    findings.add(
        Finding.ok(
            "With MongoDB, `verify` compares only a quiet collection, and icewake may notice neither a restore from files nor a collection that is renamed and renamed back."));
    findings.add(
        usesPostImages(settings)
            ? Finding.ok(
                "With post-images, every snapshot is a true state, except from when a collection is replaced until its new copy.")
            : Finding.warning(
                PluginErrorCode.MONGODB_POST_IMAGES_MISSING,
                "An update brings its document as it is when the update is read, so a table is a true state only once it has caught up.",
                "To make every snapshot one, enable changeStreamPreAndPostImages on each collection, and set source.debezium.%s to post_image."
                    .formatted(UPDATES)));
    if (hello().path("msg").asText().equals("isdbgrid")) {
      findings.add(
          Finding.warning(
              PluginErrorCode.MONGODB_SHARDED,
              "A sharded collection keeps _id unique only within a shard, and documents that share one spoil the mirror.",
              "Make sure that the application keeps it unique."));
    }
    return findings;
  }

  @Override
  public Watermark now() {
    JsonNode time = hello().path("operationTime").path("$timestamp");
    return new Watermark(time(time.path("t").asLong(), time.path("i").asLong()));
  }

  @Override
  public TransactionFramer newFramer(ConnectorOffset from, ConnectorSchemaHistory history) {
    return new MongoFramer();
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

  private JsonNode hello() {
    JsonNode hello = client().command("admin", "hello", 1);
    if (!hello.has("operationTime")) {
      throw new SetupException(
          StandardErrorCode.SOURCE_MISCONFIGURED,
          "This MongoDB server is no replica set, so it has no change stream.",
          "Start it with --replSet, and initiate the set.");
    }
    return hello;
  }

  private CapturedTable describe(TableName name, JsonNode collection) {
    CaptureOptions options = CaptureOptions.of(settings, name);
    Finding obstacle = obstacle(name, collection, options);
    if (obstacle != null) {
      return CapturedTable.refused(name, name.toString(), obstacle);
    }
    try {
      ConnectorSchema schema = new ConnectorSchema(EnvelopeDecoder.ofDocuments(options.key()));
      String uuid = collection.at("/info/uuid/$binary/base64").asText();
      long rows =
          estimates.computeIfAbsent(
              uuid,
              unused -> client().command(name.schema(), "count", name.table()).path("n").asLong());
      return new CapturedTable(
          name, name.toString(), PluginTableDetails.of(schema, uuid), null, rows);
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
    boolean images = collection.at("/options/changeStreamPreAndPostImages/enabled").asBoolean();
    if (usesPostImages(settings) && !images) {
      return Finding.warning(
          PluginErrorCode.MONGODB_POST_IMAGES_MISSING,
          name + " keeps no post-images, so its updates would come without their documents.",
          "Enable changeStreamPreAndPostImages on it with collMod.");
    }
    if (options.appendOnly() && !usesPostImages(settings)) {
      return Finding.error(
          PluginErrorCode.MONGODB_POST_IMAGES_MISSING,
          "A history of " + name + " needs each document as it was after each update.",
          "Enable changeStreamPreAndPostImages, and set source.debezium.%s to post_image."
              .formatted(UPDATES));
    }
    return null;
  }

  private static String setting(Settings settings, String key) {
    return settings.source().debezium().getOrDefault(key, "").strip();
  }
}
