package io.icewake.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.text.Json;
import io.icewake.writer.WriterStats;
import io.icewake.writer.commit.EncryptionGuard;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.JsonUtil;
import org.apache.iceberg.util.LocationUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the tables' hot keys in one file beside the state. They are values of rows, and the state
 * table's older metadata files would keep them after those rows were deleted. Nothing depends on
 * the file, so a failure to write or read it is only logged.
 */
final class HotKeyFile {
  private static final Logger LOG = LoggerFactory.getLogger(HotKeyFile.class);

  private static final String NAME = "hot-keys.json";
  private static final String FIELD = "hotKeys";

  /** What this process last left in the file; null if the file may hold anything. */
  private @Nullable ObjectNode written = JsonUtil.mapper().createObjectNode();

  /** The state as it is stored. */
  static String withoutHotKeys(PipelineState state) {
    String json = Json.write(state);
    if (state.tables().stream()
        .allMatch(checkpoint -> checkpoint.figures().writer().hotKeys().isEmpty())) {
      return json;
    }
    JsonNode tree = JsonUtil.parse(json, node -> node);
    tree.get("tables").forEach(checkpoint -> statsOf(checkpoint).putArray(FIELD));
    return tree.toString();
  }

  /** The state with the keys that the file has. */
  static PipelineState addTo(PipelineState state, FileIO io, TableMetadata table) {
    JsonNode keys;
    try (InputStream in = io.newInputFile(location(table)).newStream()) {
      keys = JsonUtil.mapper().readTree(in);
    } catch (IOException | RuntimeException e) {
      LOG.debug("There are no hot keys to read", e);
      keys = JsonUtil.mapper().createObjectNode();
    }
    JsonNode tree = JsonUtil.parse(Json.write(state), node -> node);
    for (int at = 0; at < state.tables().size(); at++) {
      JsonNode ofTable = keys.path(state.tables().get(at).source().toString());
      ofTable.forEach(statsOf(tree.get("tables").get(at)).putArray(FIELD)::add);
    }
    return Json.read(tree.toString(), PipelineState.class, NAME);
  }

  /** Has the next {@link #store} replace whatever an earlier owner has left. */
  void takeOver() {
    written = null;
  }

  /** Keeps only streaming tables' keys, since the others may have missed a key's delete. */
  void store(PipelineState state, FileIO io, TableMetadata table) {
    boolean encrypted = table.properties().containsKey(EncryptionGuard.KEY_ID);
    ObjectNode keys = JsonUtil.mapper().createObjectNode();
    for (TableCheckpoint checkpoint : state.tables()) {
      List<WriterStats.HotKey> hot = checkpoint.figures().writer().hotKeys();
      if (!encrypted && checkpoint.phase() == TableCheckpoint.Phase.STREAMING && !hot.isEmpty()) {
        keys.set(checkpoint.source().toString(), JsonUtil.mapper().valueToTree(hot));
      }
    }
    if (keys.equals(written)) {
      return;
    }
    written = null;
    try {
      replace(io, location(table), keys);
      written = keys;
    } catch (IOException | RuntimeException e) {
      LOG.debug("The hot keys are stored with the next checkpoint", e);
    }
  }

  private static void replace(FileIO io, String location, ObjectNode keys) throws IOException {
    if (keys.isEmpty()) {
      try {
        io.deleteFile(location);
      } catch (NotFoundException e) {
        LOG.debug("There were no hot keys", e);
      }
      return;
    }
    try (OutputStream out = io.newOutputFile(location).createOrOverwrite()) {
      out.write(JsonUtil.mapper().writeValueAsBytes(keys));
    }
  }

  private static ObjectNode statsOf(JsonNode checkpoint) {
    return (ObjectNode) checkpoint.get("figures").get("writer");
  }

  private static String location(TableMetadata table) {
    return LocationUtil.stripTrailingSlash(table.location()) + "/metadata/" + NAME;
  }
}
