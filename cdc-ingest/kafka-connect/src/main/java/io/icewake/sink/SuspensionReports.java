package io.icewake.sink;

import io.icewake.catalog.InternalTables;
import io.icewake.text.Json;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;

/**
 * Carries the causes of suspensions from tasks to their connector, through the properties of {@code
 * icewake.topics}. A task could show a cause only by failing, with all its tables, but a connector
 * can fail while its tasks go on. Tasks renew their notices, so one that stays as it is has lapsed.
 */
final class SuspensionReports {
  /** Between two renewals, and between two looks. */
  static final Duration PERIOD = Duration.ofSeconds(30);

  private record Report(Instant at, String cause) {}

  private final String prefix;
  private @Nullable Map<String, String> last;

  SuspensionReports(String pipeline) {
    prefix = "icewake.suspended." + pipeline + ".";
  }

  /** Stores the suspension of each of some topics. */
  void renew(Catalog catalog, Map<String, Suspension> suspended, Instant now) {
    UpdateProperties update = TopicTables.table(catalog).updateProperties();
    suspended.forEach(
        (topic, suspension) ->
            update.set(prefix + topic, Json.write(new Report(now, suspension.cause()))));
    update.commit();
  }

  /** A line for each topic whose notice was renewed since the last call. The first finds none. */
  List<String> poll(Catalog catalog) {
    Map<String, String> present =
        new TreeMap<>(
            InternalTables.find(catalog, InternalTables.TOPICS)
                .map(Table::properties)
                .orElse(Map.of()));
    present.keySet().removeIf(property -> !property.startsWith(prefix));
    Map<String, String> before = last == null ? present : last;
    last = present;
    List<String> lines = new ArrayList<>();
    present.forEach(
        (property, json) -> {
          if (!json.equals(before.get(property))) {
            Report report = Json.read(json, Report.class, "a property of " + InternalTables.TOPICS);
            lines.add(property.substring(prefix.length()) + " is suspended. " + report.cause);
          }
        });
    return lines;
  }
}
