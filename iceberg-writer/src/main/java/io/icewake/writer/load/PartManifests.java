package io.icewake.writer.load;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.schema.TableLayout;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.util.JsonUtil;

/**
 * Lists a finished part's data files in a small file beside them.
 *
 * <p>The list names the table's head, so files that a copy has published are never taken again.
 */
final class PartManifests {
  private final TableLayout layout;
  private final FileStore store;
  private final String context;

  PartManifests(TableLayout layout, FileStore store, String base) {
    this.layout = layout;
    this.store = store;
    this.context =
        String.join(
            "\n",
            base,
            SchemaParser.toJson(layout.schema()),
            PartitionSpecParser.toJson(layout.spec()));
  }

  /** Returns the list's location. */
  String write(List<DataFile> files) {
    String json =
        JsonUtil.generate(
            out -> {
              out.writeStartObject();
              out.writeStringField("context", context);
              out.writeArrayFieldStart("files");
              for (DataFile file : files) {
                ContentFileParser.toJson(file, layout.spec(), out);
              }
              out.writeEndArray();
              out.writeEndObject();
            },
            false);
    OutputFile list = store.newFile(".part");
    try (OutputStream out = list.create()) {
      out.write(json.getBytes(StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    store.release(List.of(list.location()));
    store.release(files.stream().map(DataFile::location).toList());
    return list.location();
  }

  /** The part's files, or none if they cannot all be used. */
  List<DataFile> read(String location) {
    InputFile list = store.io().newInputFile(location);
    if (!list.exists()) {
      return List.of();
    }
    JsonNode json;
    try (InputStream in = list.newStream()) {
      json = JsonUtil.mapper().readTree(in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (!context.equals(json.path("context").asText())) {
      return List.of();
    }
    List<DataFile> files = new ArrayList<>();
    for (JsonNode file : json.path("files")) {
      try {
        files.add((DataFile) ContentFileParser.fromJson(file, layout.spec()));
      } catch (IllegalArgumentException e) {
        // Iceberg cannot read back a partition value that is NaN or infinite.
        return List.of();
      }
    }
    return files.stream().allMatch(file -> store.io().newInputFile(file.location()).exists())
        ? files
        : List.of();
  }
}
