package io.icewake.sink;

import static io.icewake.config.SettingsErrorCode.SETTING_INVALID;
import static io.icewake.config.SettingsErrorCode.SETTING_UNKNOWN;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.config.DeleteMode;
import io.icewake.config.Settings;
import io.icewake.config.SettingsError;
import io.icewake.config.SettingsException;
import io.icewake.config.SettingsFile;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.text.Json;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.connect.errors.ConnectException;

/** A connector's properties, read by writing them out as a settings file. */
final class SinkSettings {
  private static final Set<String> SECTIONS =
      Set.of("source", "target", "commit", "index", "maintenance", "retry", "tables", "http");
  private static final Set<String> OWN =
      Set.of(SinkOptions.TABLES, SinkOptions.PARTIAL_TOPICS, SinkOptions.PLACEHOLDER);
  private static final Set<String> KNOWN = SinkOptions.definition().names();
  private static final long MEBIBYTE = 1 << 20;

  private final Map<String, String> properties;
  private final AbstractConfig defined;
  private final long heapBytes;
  private final Settings common;
  private final List<SettingsError> errors = new ArrayList<>();

  private SinkSettings(Map<String, String> properties, long heapBytes) {
    this.properties = new HashMap<>(properties);
    this.properties.values().removeIf(value -> value == null || value.isBlank());
    this.defined = new AbstractConfig(SinkOptions.definition(), this.properties, false);
    this.heapBytes = heapBytes;
    this.common = parse("unknown");
    checkSupport();
  }

  /** Reads them, or throws {@link ConnectException} with a line for each error. */
  static SinkSettings read(Map<String, String> properties, long heapBytes) {
    List<SettingsError> errors = check(properties, heapBytes);
    if (!errors.isEmpty()) {
      throw new ConnectException(refusal(errors).getMessage());
    }
    return new SinkSettings(properties, heapBytes);
  }

  static List<SettingsError> check(Map<String, String> properties, long heapBytes) {
    try {
      return new SinkSettings(properties, heapBytes).errors;
    } catch (SettingsException e) {
      return e.errors();
    }
  }

  /** The connector's name for the setting that is at fault. */
  static String property(SettingsError error) {
    return error.setting().equals("name") ? SinkOptions.PIPELINE : error.setting();
  }

  /** With no file and line, which the user has never seen. */
  static Problem problem(SettingsError error) {
    String cause = (property(error) + " " + error.complaint()).stripLeading();
    return new Problem(error.code().name(), cause, error.fix());
  }

  /** For all but the names of tables. */
  Settings common() {
    return common;
  }

  /** The settings with {@code {database}} filled in, which only a topic's records can tell. */
  Settings forDatabase(String database) {
    try {
      return parse(database);
    } catch (SettingsException e) {
      throw refusal(e.errors());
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
    return renames(properties.getOrDefault(SinkOptions.RENAMED + change, "{}")).orElseThrow();
  }

  /** Whether the source has sent all rows again since one change of a table's columns. */
  boolean isResent(String change) {
    return Boolean.parseBoolean(properties.getOrDefault(SinkOptions.RESENT + change, "").strip());
  }

  String placeholder() {
    return defined.getString(SinkOptions.PLACEHOLDER);
  }

  private static SetupException refusal(List<SettingsError> errors) {
    return SetupException.of(errors.stream().map(SinkSettings::problem).toList());
  }

  private static Optional<Map<String, String>> renames(String json) {
    try {
      Map<String, String> names = new ObjectMapper().readerForMapOf(String.class).readValue(json);
      return Optional.ofNullable(names)
          .filter(all -> !all.containsValue(null) && Set.copyOf(all.values()).size() == all.size());
    } catch (JsonProcessingException e) {
      return Optional.empty();
    }
  }

  private Settings parse(String database) {
    return SettingsFile.parse(
        file(database), Path.of("/"), Map.of(), heapBytes, "KAFKA_HEAP_OPTS=-Xmx");
  }

  private String file(String database) {
    Map<String, Object> top = new TreeMap<>();
    Map<String, Map<String, Object>> sections = new TreeMap<>();
    Map<String, String> catalog = new TreeMap<>();
    withDefaults()
        .forEach(
            (key, value) -> {
              String[] path = key.split("\\.", 2);
              if (key.startsWith(SinkOptions.CATALOG + ".")) {
                catalog.put(key.substring(SinkOptions.CATALOG.length() + 1), value);
              } else if (key.equals(SinkOptions.HASH_SECRET)) {
                top.put(key, value);
              } else if (SECTIONS.contains(path[0]) && KNOWN.contains(key) && !OWN.contains(key)) {
                sections.computeIfAbsent(path[0], name -> new TreeMap<>()).put(path[1], value);
              }
            });
    sections.computeIfAbsent("target", name -> new TreeMap<>()).put("catalog", catalog);
    // The file's reader takes the database's name from an address. Nothing connects to it.
    String address = "postgresql://topic/" + URLEncoder.encode(database, UTF_8).replace("+", "%20");
    sections.computeIfAbsent("source", name -> new TreeMap<>()).put("url", address);
    top.putAll(sections);
    String connector = properties.getOrDefault("name", "sink");
    top.put("name", properties.getOrDefault(SinkOptions.PIPELINE, connector));
    StringBuilder text = new StringBuilder();
    top.forEach((key, value) -> text.append(key + ": " + Json.write(value) + "\n"));
    text.append("tables:\n").append(properties.getOrDefault(SinkOptions.TABLES, "").indent(2));
    // Connect has filled in its own variables already.
    return text.toString().replace("${", "$${");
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

  private void checkSupport() {
    new TreeMap<>(properties).forEach(this::checkProperty);
    if (common.index().deletes() != DeleteMode.POSITION) {
      refuse(
          SinkOptions.DELETES,
          "can only be position in the sink, since an equality delete would reach the files of other tasks.",
          "Remove it.");
    }
    String warehouse = defined.getString(SinkOptions.WAREHOUSE);
    if (!warehouse.matches("(?s)(file:)?/.*|(?!file:)[\\w+.-]{2,}:.*")) {
      refuse(
          SinkOptions.WAREHOUSE,
          "is relative, and would be another folder on each worker.",
          "Give a whole path or an address.");
    }
    if ("hadoop".equals(common.target().catalog().get("type"))
        && mostTasks() > 1
        && !common.target().warehouse().startsWith("hdfs:")) {
      refuse(
          SinkOptions.CATALOG_TYPE,
          "hadoop loses commits that meet, except on HDFS.",
          "Choose another catalog, or set tasks.max to 1.");
    }
    if (toleratesFaults() && !properties.containsKey("errors.deadletterqueue.topic.name")) {
      refuse(
          "errors.tolerance",
          "is all, so Connect would drop a change that its converter cannot read.",
          "Set errors.deadletterqueue.topic.name, or remove it.");
    }
    if (common.tables().stream().anyMatch(rule -> rule.key().isPresent())) {
      refuse(
          SinkOptions.TABLES,
          "cannot choose a key in the sink, since the record's key chooses its partition.",
          "Set the source connector's message.key.columns, and have the source log their old values.");
    }
  }

  private void checkProperty(String key, String value) {
    String section = key.split("\\.", 2)[0];
    if (key.startsWith(SinkOptions.RENAMED)) {
      if (renames(value).isEmpty()) {
        String wanted =
            "must be JSON that gives each old name a new one of its own, such as {\"name\":\"full_name\"}.";
        refuse(key, wanted, "");
      }
    } else if (key.startsWith(SinkOptions.RESENT)) {
      if (!value.strip().matches("(?i)true|false")) {
        refuse(key, "must be true or false.", "");
      }
    } else if (SECTIONS.contains(section)
        && !KNOWN.contains(key)
        && !key.startsWith(SinkOptions.CATALOG + ".")) {
      List<String> valid =
          KNOWN.stream()
              .filter(name -> name.startsWith(section) && !name.startsWith(SinkOptions.CATALOG))
              .toList();
      String fix = valid.isEmpty() ? "Remove it." : "Valid here: " + String.join(", ", valid) + ".";
      errors.add(new SettingsError(SETTING_UNKNOWN, "", key, "is not a setting of the sink.", fix));
    }
  }

  private void refuse(String property, String complaint, String fix) {
    errors.add(new SettingsError(SETTING_INVALID, "", property, complaint, fix));
  }
}
