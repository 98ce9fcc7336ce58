package io.icewake.writer.commit;

import static io.icewake.writer.WriterErrorCode.TABLE_PROPERTIES_DAMAGED;
import static io.icewake.writer.WriterErrorCode.TABLE_STATE_UNSUPPORTED;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.schema.ColumnMap;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.util.JsonUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The table properties that describe the writer's last commit. They outlive the snapshot, which
 * another engine may expire; but a rollback leaves them as they are, so they name the snapshot.
 *
 * @param commitId is unique to one commit attempt
 * @param sequenceNumber that of the snapshot
 * @param rows physical rows less position deletes
 * @param rowsExact whether no equality delete removes any of those rows
 * @param nextSequence the least {@code _sequence} that a history table has not used
 * @param applied the table properties that the settings last asked for
 */
public record CommitRecord(
    String commitId,
    long epoch,
    String position,
    Map<String, String> notes,
    long snapshotId,
    long sequenceNumber,
    long rows,
    boolean rowsExact,
    long nextSequence,
    ColumnMap columns,
    Map<String, String> applied) {

  public static final String SOURCE_TABLE = "icewake.source-table";

  /** In the table's properties and in each snapshot's summary, as are position and epoch. */
  public static final String PIPELINE = "icewake.pipeline";

  public static final String POSITION = "icewake.position";
  public static final String EPOCH = "icewake.epoch";

  /** In the summary of a snapshot that the writer of one shard has made. */
  public static final String SHARD = "icewake.shard";

  private static final Logger LOG = LoggerFactory.getLogger(FencedTableOps.class);

  static final String VERSION = "icewake.state-version";

  private static final String NOTES = "icewake.notes";
  public static final String STATE = "icewake.state";
  private static final String THIS_VERSION = "1";

  /** The part of the {@link ColumnMap} that is stored only if it is not empty. */
  private static final String SOURCE_NAMES = "sourceNames";

  /** The same position and columns at another snapshot, as after maintenance. */
  public CommitRecord at(long newEpoch, Snapshot snapshot, long newRows, boolean newRowsExact) {
    return at(newEpoch, snapshot.snapshotId(), snapshot.sequenceNumber(), newRows, newRowsExact);
  }

  /** The same with another epoch. */
  public CommitRecord withEpoch(long newEpoch) {
    return at(newEpoch, snapshotId, sequenceNumber, rows, rowsExact);
  }

  private CommitRecord at(long owner, long head, long sequence, long count, boolean exact) {
    String id = UUID.randomUUID().toString();
    return new CommitRecord(
        id, owner, position, notes, head, sequence, count, exact, nextSequence, columns, applied);
  }

  /** Reads the record of a table that has no shards. */
  public static CommitRecord parse(String table, Map<String, String> properties) {
    return parse(table, properties, THIS_VERSION);
  }

  static CommitRecord parse(String table, Map<String, String> properties, String version) {
    if (!version.equals(properties.get(VERSION))) {
      throw new TableStateException(
          TABLE_STATE_UNSUPPORTED,
          "The table %s has %s %s, and this icewake reads only %s."
              .formatted(table, VERSION, properties.get(VERSION), version),
          "Use the icewake that wrote it.");
    }
    try {
      ObjectMapper json = JsonUtil.mapper();
      ObjectNode state = json.readValue(properties.get(STATE), ObjectNode.class);
      if (state.get("columns") instanceof ObjectNode columns && !columns.has(SOURCE_NAMES)) {
        columns.putObject(SOURCE_NAMES);
      }
      state.set("notes", json.readTree(properties.get(NOTES)));
      state.put("position", properties.get(POSITION));
      state.put("epoch", Long.parseLong(properties.get(EPOCH)));
      return json.readerFor(CommitRecord.class)
          .with(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
          .with(DeserializationFeature.FAIL_ON_NULL_CREATOR_PROPERTIES)
          .readValue(state);
    } catch (IOException | IllegalArgumentException e) {
      throw new TableStateException(
          TABLE_PROPERTIES_DAMAGED,
          "The icewake properties of %s are damaged.".formatted(table),
          "Drop the table, and it is copied again.",
          e);
    }
  }

  /** Logs the columns that are stored under other names, if those differ from the last commit's. */
  void logStoredNames(@Nullable CommitRecord last, Schema schema, String sourceTable) {
    if (last == null || !last.columns().sourceNames().equals(columns.sourceNames())) {
      columns
          .storedNames(schema)
          .forEach(
              (source, stored) ->
                  LOG.info("{}: column {} is stored as {}", sourceTable, source, stored));
    }
  }

  Map<String, String> toProperties() {
    ObjectNode state = JsonUtil.mapper().valueToTree(this);
    if (columns.sourceNames().isEmpty()) {
      ((ObjectNode) state.get("columns")).remove(SOURCE_NAMES);
    }
    String notesJson = state.get("notes").toString();
    state.remove(List.of("notes", "position", "epoch"));
    return Map.of(
        VERSION, THIS_VERSION,
        POSITION, position,
        EPOCH, Long.toString(epoch),
        NOTES, notesJson,
        STATE, state.toString());
  }
}
