package io.icewake.writer.commit;

import static io.icewake.writer.WriterErrorCode.SHARD_MISMATCH;
import static io.icewake.writer.WriterErrorCode.TABLE_PROPERTIES_DAMAGED;

import io.icewake.writer.Shard;
import io.icewake.writer.TableStateException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.util.JsonUtil;

/**
 * The part of a {@link CommitRecord} that each shard has for itself, in a property of its own. The
 * rest describes the whole table as of the last commit of any shard, which has validated other
 * engines' earlier commits.
 *
 * @param commitId empty until the shard's first commit
 * @param position empty until the shard's first commit of rows
 */
public record ShardCommitRecord(
    String commitId, String position, Map<String, String> notes, long nextSequence) {

  /** A release that knows no shards must not take such a table for its own. */
  private static final String VERSION = "2";

  /** The record of a shard that has one. */
  public static Optional<ShardCommitRecord> find(
      String table, int index, Map<String, String> properties) {
    String json = properties.get(property(index));
    try {
      return json == null
          ? Optional.empty()
          : Optional.of(JsonUtil.mapper().readValue(json, ShardCommitRecord.class));
    } catch (IOException e) {
      throw new TableStateException(
          TABLE_PROPERTIES_DAMAGED,
          "The property %s of %s is damaged.".formatted(property(index), table),
          "",
          e);
    }
  }

  /** The table's record as one shard sees it. */
  static CommitRecord parse(String table, Shard shard, Map<String, String> properties) {
    String stream = properties.get(Shard.STREAM);
    String count = properties.get(Shard.COUNT);
    if (!shard.stream().equals(stream) || !Integer.toString(shard.count()).equals(count)) {
      throw new TableStateException(
          SHARD_MISMATCH,
          "The table %s holds %s in %s parts, and cannot take %s in %d."
              .formatted(table, stream, count, shard.stream(), shard.count()),
          "");
    }
    return find(table, shard.index(), properties)
        .orElseGet(() -> new ShardCommitRecord("", "", Map.of(), shard.firstSequence()))
        .within(CommitRecord.parse(table, properties, VERSION));
  }

  static Map<String, String> toProperties(Shard shard, CommitRecord record) {
    ShardCommitRecord own =
        new ShardCommitRecord(
            record.commitId(), record.position(), record.notes(), record.nextSequence());
    Map<String, String> properties =
        new HashMap<>(new ShardCommitRecord("", "-", Map.of(), 0).within(record).toProperties());
    properties.put(CommitRecord.VERSION, VERSION);
    properties.put(Shard.STREAM, shard.stream());
    properties.put(Shard.COUNT, Integer.toString(shard.count()));
    properties.put(property(shard.index()), JsonUtil.mapper().valueToTree(own).toString());
    return properties;
  }

  private CommitRecord within(CommitRecord table) {
    return new CommitRecord(
        commitId,
        table.epoch(),
        position,
        notes,
        table.snapshotId(),
        table.sequenceNumber(),
        table.rows(),
        table.rowsExact(),
        nextSequence,
        table.columns(),
        table.applied());
  }

  private static String property(int index) {
    return CommitRecord.SHARD + "." + index;
  }
}
