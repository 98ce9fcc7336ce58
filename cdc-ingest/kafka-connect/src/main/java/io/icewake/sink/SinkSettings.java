package io.icewake.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.config.DeleteMode;
import io.icewake.config.Settings;
import io.icewake.config.SettingsException;
import io.icewake.config.SettingsFile;
import io.icewake.failure.SetupException;
import io.icewake.text.Json;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.common.config.AbstractConfig;

/** A connector's properties, read by writing them out as a settings file. */
final class SinkSettings {
  private static final Set<String> SECTIONS =
      Set.of("source", "target", "commit", "index", "maintenance", "retry", "tables", "http");
  private static final Set<String> OWN =
      Set.of(SinkOptions.TABLES, SinkOptions.PARTIAL_TOPICS, SinkOptions.PLACEHOLDER);
  private static final long MEBIBYTE = 1 << 20;

  private final Map<String, String> properties;
  private final AbstractConfig defined;
  private final long heapBytes;
  private final Settings common;

  private SinkSettings(Map<String, String> properties, long heapBytes) {
    this.properties = new HashMap<>(properties);
    this.properties.values().removeIf(value -> value == null || value.isBlank());
    this.defined = new AbstractConfig(SinkOptions.definition(), this.properties, false);
    this.heapBytes = heapBytes;
    this.common = forDatabase("unknown");
  }

  /**
   * Reads and checks them.
   *
   * @throws SetupException with a line for each fault, which begins with the setting's name
   */
  static SinkSettings read(Map<String, String> properties, long heapBytes) {
    SinkSettings settings = new SinkSettings(properties, heapBytes);
    List<String> faults = settings.unsupported();
    if (!faults.isEmpty()) {
      throw new SetupException(faults);
    }
    return settings;
  }

  /** For all but the names of tables. */
  Settings common() {
    return common;
  }

  /** The settings with {@code {database}} filled in, which only a topic's records can tell. */
  Settings forDatabase(String database) {
    try {
      return SettingsFile.parse(file(database), Path.of("/"), Map.of(), heapBytes);
    } catch (SettingsException e) {
      throw new SetupException(
          e.faults().stream()
              .map(fault -> fault.replaceFirst("^[^ ]*: ", "").replaceFirst("^name ", "pipeline "))
              .map(fault -> fault.replace("ICEWAKE_HEAP=", "KAFKA_HEAP_OPTS=-Xmx"))
              .toList());
    }
  }

  Map<String, Object> kafka() {
    return defined.originalsWithPrefix(SinkOptions.KAFKA);
  }

  boolean takesPartialTopics() {
    return defined.getBoolean(SinkOptions.PARTIAL_TOPICS);
  }

  /** Whether Connect may keep a record from the task, by a transform or for a fault. */
  boolean mayDropRecords() {
    return properties.containsKey("transforms") || toleratesFaults();
  }

  /** For {@code key.converter} or {@code value.converter}. */
  ConverterGuard converter(String setting) {
    return new ConverterGuard(setting, properties);
  }

  private boolean toleratesFaults() {
    return "all".equalsIgnoreCase(properties.getOrDefault("errors.tolerance", "").strip());
  }

  /** The new name of each column that one change of a table's columns has renamed. */
  Map<String, String> renamed(String change) {
    String json = properties.getOrDefault(SinkOptions.RENAMED + change, "{}");
    try {
      Map<String, String> names = new ObjectMapper().readerForMapOf(String.class).readValue(json);
      if (names != null
          && !names.containsValue(null)
          && Set.copyOf(names.values()).size() == names.size()) {
        return names;
      }
    } catch (JsonProcessingException e) {
      throw new SetupException(badRenames(change), e);
    }
    throw new SetupException(badRenames(change));
  }

  /** Whether the source has sent all rows again since one change of a table's columns. */
  boolean isResent(String change) {
    return Boolean.parseBoolean(properties.getOrDefault(SinkOptions.RESENT + change, "").strip());
  }

  private static String badRenames(String change) {
    return "%s%s must be JSON that gives each old name a new one of its own, such as {\"name\":\"full_name\"}."
        .formatted(SinkOptions.RENAMED, change);
  }

  String placeholder() {
    return defined.getString(SinkOptions.PLACEHOLDER);
  }

  private String file(String database) {
    Map<String, Object> top = new TreeMap<>();
    Map<String, Map<String, Object>> sections = new TreeMap<>();
    Map<String, String> catalog = new TreeMap<>();
    Set<String> known = SinkOptions.definition().names();
    withDefaults()
        .forEach(
            (key, value) -> {
              String[] path = key.split("\\.", 2);
              if (key.startsWith(SinkOptions.CATALOG + ".")) {
                catalog.put(key.substring(SinkOptions.CATALOG.length() + 1), value);
              } else if (key.equals(SinkOptions.HASH_SECRET)) {
                top.put(key, value);
              } else if (SECTIONS.contains(path[0]) && known.contains(key) && !OWN.contains(key)) {
                sections.computeIfAbsent(path[0], name -> new TreeMap<>()).put(path[1], value);
              }
            });
    sections.computeIfAbsent("target", name -> new TreeMap<>()).put("catalog", catalog);
    // The file's reader takes the database's name from an address. Nothing connects to it.
    String address = "postgresql://topic/" + URLEncoder.encode(database, UTF_8).replace("+", "%20");
    sections.computeIfAbsent("source", name -> new TreeMap<>()).put("url", address);
    top.putAll(sections);
    top.put(
        "name",
        properties.getOrDefault(SinkOptions.PIPELINE, properties.getOrDefault("name", "sink")));
    String text =
        top.entrySet().stream()
                .map(entry -> entry.getKey() + ": " + Json.write(entry.getValue()) + "\n")
                .collect(Collectors.joining())
            + "tables:\n"
            + properties.getOrDefault(SinkOptions.TABLES, "").indent(2);
    // Connect has filled in its own variables already.
    return text.replace("${", "$${");
  }

  /** All of a connector's tasks may come to share one worker's heap. */
  private Map<String, String> withDefaults() {
    long share = heapBytes / mostTasks();
    Map<String, String> all = new HashMap<>(properties);
    all.putIfAbsent(SinkOptions.BUFFER, bytes(share / 5, 256 * MEBIBYTE));
    all.putIfAbsent(SinkOptions.INDEX_MEMORY, bytes(share / 3, 1024 * MEBIBYTE));
    all.putIfAbsent(SinkOptions.DELETES, "position");
    return all;
  }

  private int mostTasks() {
    String most = properties.getOrDefault("tasks.max", "1").strip();
    return most.matches("[1-9]\\d{0,8}") ? Integer.parseInt(most) : 1;
  }

  private static String bytes(long share, long most) {
    return Math.max(MEBIBYTE, Math.min(share, most)) + "B";
  }

  private List<String> unsupported() {
    List<String> faults = new ArrayList<>();
    Set<String> known = SinkOptions.definition().names();
    for (String key : new TreeMap<>(properties).keySet()) {
      String section = key.split("\\.", 2)[0];
      if (key.startsWith(SinkOptions.RENAMED)) {
        try {
          renamed(key.substring(SinkOptions.RENAMED.length()));
        } catch (SetupException e) {
          faults.addAll(e.lines());
        }
      } else if (key.startsWith(SinkOptions.RESENT)) {
        if (!properties.getOrDefault(key, "").strip().matches("(?i)true|false")) {
          faults.add(key + " must be true or false.");
        }
      } else if (SECTIONS.contains(section)
          && !known.contains(key)
          && !key.startsWith(SinkOptions.CATALOG + ".")) {
        List<String> valid =
            known.stream()
                .filter(name -> name.startsWith(section) && !name.startsWith(SinkOptions.CATALOG))
                .toList();
        faults.add(
            key
                + " is not a setting of the sink. "
                + (valid.isEmpty()
                    ? "Remove it."
                    : "Valid here: " + String.join(", ", valid) + "."));
      }
    }
    if (common.index().deletes() != DeleteMode.POSITION) {
      faults.add(
          "index.deletes can only be position in the sink, since an equality delete would reach the files of other tasks. Remove it.");
    }
    if (!defined
        .getString(SinkOptions.WAREHOUSE)
        .matches("(?s)(file:)?/.*|(?!file:)[\\w+.-]{2,}:.*")) {
      faults.add(
          "target.warehouse is relative, and would be another folder on each worker. Give a whole path or an address.");
    }
    if ("hadoop".equals(common.target().catalog().get("type"))
        && mostTasks() > 1
        && !common.target().warehouse().startsWith("hdfs:")) {
      faults.add(
          "target.catalog.type hadoop loses commits that meet, except on HDFS. Choose another catalog, or set tasks.max to 1.");
    }
    if (toleratesFaults() && !properties.containsKey("errors.deadletterqueue.topic.name")) {
      faults.add(
          "errors.tolerance is all, so Connect would drop a change that its converter cannot read. Set errors.deadletterqueue.topic.name, or remove it.");
    }
    if (common.tables().stream().anyMatch(rule -> rule.key().isPresent())) {
      faults.add(
          "tables cannot choose a key in the sink, since the record's key chooses its partition. Set the source connector's message.key.columns, and have the source log their old values.");
    }
    return faults;
  }
}
