package io.icewake.writer.load;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import io.icewake.writer.TableShape;
import io.icewake.writer.files.ArrayStruct;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.livefiles.SpecRebinder;
import io.icewake.writer.schema.TableLayout;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.JsonUtil;
import org.jspecify.annotations.Nullable;

/**
 * Lists the files of a copy's finished parts and patches in a small file beside them.
 *
 * <p>A list names the table's last copy, and each copy that is published changes that name. So
 * files that a copy has published are never taken again.
 */
final class PartManifests {
  /** A caller may have stored a list's location some time before it stops. */
  private static final int KEPT_LISTS = 8;

  private static final PartitionSpec UNPARTITIONED = PartitionSpec.unpartitioned();

  /**
   * What a list holds.
   *
   * @param lists its own location, after those of the earlier lists that may still be there
   * @param checked whether this process has written it, and so has seen its files
   */
  record Contents(List<PartFile> files, List<String> lists, boolean checked) {}

  private final FileStore store;
  private final String context;
  private final String process;
  private final Deque<String> lists = new ArrayDeque<>();

  /** The list that this copy has reused, which stays while the copy lasts. */
  private @Nullable String reused;

  private int listedFiles;

  /** Whether the last list is by this process. */
  private boolean isOwn;

  PartManifests(TableLayout layout, FileStore store, String base, String process) {
    TableShape shape = layout.shape();
    List<Integer> key = shape.key().stream().map(at -> shape.columns().get(at).id()).toList();
    this.store = store;
    this.process = process;
    this.context = String.join("\n", base, layout.mode().name(), key.toString());
  }

  /**
   * Returns the list's location.
   *
   * @param files those of the last call or of the reused list, and then perhaps more
   */
  synchronized String write(List<PartFile> files) {
    if (isOwn && files.size() == listedFiles) {
      return lists.getLast();
    }
    List<String> superseded = lists.stream().filter(list -> !list.equals(reused)).toList();
    superseded = superseded.subList(0, Math.max(0, superseded.size() + 1 - KEPT_LISTS));
    ObjectNode json = JsonUtil.mapper().createObjectNode();
    json.put("context", context).put("process", process);
    lists.removeAll(superseded);
    lists.forEach(json.putArray("lists")::add);
    Map<PartLayout, List<PartFile>> groups = new LinkedHashMap<>();
    files.forEach(file -> groups.computeIfAbsent(file.layout(), k -> new ArrayList<>()).add(file));
    ArrayNode array = json.putArray("layouts");
    groups.forEach((layout, some) -> writeGroup(array.addObject(), layout, some));
    store.release(files.stream().map(file -> file.file().location()).toList());
    OutputFile list = store.newFile(".part");
    try (OutputStream out = list.create()) {
      out.write(JsonUtil.mapper().writeValueAsBytes(json));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    store.release(List.of(list.location()));
    lists.add(list.location());
    listedFiles = files.size();
    isOwn = true;
    superseded.forEach(store::delete);
    return list.location();
  }

  /** Empty if the list is gone, or is of another table, mode or key. */
  Optional<Contents> read(String location) {
    if (!store.exists(location)) {
      return Optional.empty();
    }
    JsonNode json;
    try (InputStream in = store.io().newInputFile(location).newStream()) {
      json = JsonUtil.mapper().readTree(in);
    } catch (JsonProcessingException | NotFoundException unusable) {
      return Optional.empty();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (!context.equals(json.path("context").asText())) {
      return Optional.empty();
    }
    List<PartFile> files = new ArrayList<>();
    json.path("layouts").forEach(group -> readGroup(group, files));
    List<String> names = new ArrayList<>();
    json.path("lists").forEach(name -> names.add(name.asText()));
    names.add(location);
    return Optional.of(new Contents(files, names, process.equals(json.path("process").asText())));
  }

  /** Takes over the lists of a copy that this one reuses. */
  synchronized void adopt(Contents contents) {
    lists.addAll(contents.lists());
    reused = lists.getLast();
    store.adopt(reused);
    listedFiles = contents.files().size();
    isOwn = contents.checked();
  }

  /** The lists that may be there. */
  synchronized List<String> locations() {
    return List.copyOf(lists);
  }

  /** The lists, and those of the copy's files that they name. */
  synchronized List<String> keptLocations(List<PartFile> files) {
    return Stream.concat(
            lists.stream(), files.stream().limit(listedFiles).map(file -> file.file().location()))
        .toList();
  }

  /** Iceberg's own JSON cannot hold a partition value that is NaN or infinite. */
  private static void writeGroup(ObjectNode json, PartLayout layout, List<PartFile> files) {
    json.put("schema", layout.schemaJson()).put("spec", layout.specJson());
    ObjectNode fields = json.putObject("fields");
    layout.fields().forEach((column, field) -> fields.put(column.toString(), field));
    List<NestedField> types = layout.spec().partitionType().fields();
    ArrayNode entries = json.putArray("files");
    for (PartFile each : files) {
      DataFile bare = SpecRebinder.of(each.file(), UNPARTITIONED, new ArrayStruct());
      ObjectNode entry = entries.addObject();
      entry.put("patch", each.patch()).put("removal", each.removal());
      entry.putRawValue("file", new RawValue(ContentFileParser.toJson(bare, UNPARTITIONED)));
      ArrayNode partition = entry.putArray("partition");
      for (int i = 0; i < types.size(); i++) {
        Object value = each.file().partition().get(i, Object.class);
        partition.add(
            value == null
                ? null
                : Base64.getEncoder()
                    .encodeToString(
                        ByteBuffers.toByteArray(
                            Conversions.toByteBuffer(types.get(i).type(), value))));
      }
    }
  }

  private static void readGroup(JsonNode json, List<PartFile> into) {
    Map<Integer, Integer> fields = new LinkedHashMap<>();
    json.path("fields")
        .properties()
        .forEach(field -> fields.put(Integer.valueOf(field.getKey()), field.getValue().asInt()));
    PartLayout layout =
        new PartLayout(json.path("schema").asText(), json.path("spec").asText(), fields);
    PartitionSpec spec = layout.spec();
    List<NestedField> types = spec.partitionType().fields();
    for (JsonNode entry : json.path("files")) {
      @Nullable Object[] partition = new Object[types.size()];
      for (int i = 0; i < partition.length; i++) {
        String text = entry.path("partition").path(i).textValue();
        Object value =
            text == null
                ? null
                : Conversions.fromByteBuffer(
                    types.get(i).type(), ByteBuffer.wrap(Base64.getDecoder().decode(text)));
        partition[i] = value instanceof CharSequence chars ? chars.toString() : value;
      }
      DataFile bare = (DataFile) ContentFileParser.fromJson(entry.path("file"), UNPARTITIONED);
      into.add(
          new PartFile(
              SpecRebinder.of(bare, spec, new ArrayStruct().wrap(partition)),
              layout,
              entry.path("patch").asLong(),
              entry.path("removal").asBoolean()));
    }
  }
}
