package io.icewake.postgres.wal;

import static io.icewake.failure.StandardErrorCode.SETTING_UNUSABLE;

import io.debezium.config.Configuration;
import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.icewake.config.SourceSettings;
import io.icewake.postgres.connection.DriverOptions;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.Finding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** What {@code source.debezium} means for the reader, and which of its keys are refused. */
public final class PgOutputSettings {
  private static final Map<String, String> TUNABLE =
      Map.of(
          "max.batch.size", "1024",
          "max.queue.size.in.bytes", "8388608",
          "poll.interval.ms", "10",
          "status.update.interval.ms", "1000");
  private static final Map<String, String> FIXED =
      Map.of(
          "plugin.name", "pgoutput",
          "skipped.operations", "none",
          "snapshot.mode", "no_data",
          "lsn.flush.mode", "connector",
          "publication.autocreate.mode", "disabled",
          "slot.drop.on.stop", "false");
  private static final Pattern HARMFUL =
      Pattern.compile(
          "(slot|publication|offset|replica\\.identity|table|schema|column|message\\.key)\\..*"
              + "|database\\.(hostname|port|dbname|user|password|initial\\.statements)"
              + "|.*failure\\.handling\\.mode|flush\\.lsn\\.source|errors\\.max\\.retries");
  private static final Pattern CONNECTION = Pattern.compile("(database|driver)\\.");
  private static final String FAILOVER = "slot.failover";

  /** The server gives up on a reader that is silent for a minute. */
  private static final int LONGEST_INTERVAL_MILLIS = 20_000;

  private final String publication;
  private final Map<String, String> accepted = new HashMap<>();
  private final Map<String, String> driverOptions = new HashMap<>();
  private final List<Finding> findings = new ArrayList<>();

  public PgOutputSettings(SourceSettings source) {
    this.publication = source.publication();
    new TreeMap<>(source.debezium()).forEach(this::take);
  }

  /** An error for each key that is refused. */
  public List<Finding> findings() {
    return List.copyOf(findings);
  }

  /** Options for every connection. */
  public Map<String, String> driverOptions() {
    return Map.copyOf(driverOptions);
  }

  /** Whether a new slot is to be kept on standbys, where the server can do that. */
  public boolean failover() {
    return !"false".equalsIgnoreCase(accepted.get(FAILOVER));
  }

  /** What both readers take from the settings. */
  public PostgresConnectorConfig connectorConfig() {
    Map<String, String> all = new HashMap<>(TUNABLE);
    all.putAll(accepted);
    all.putAll(FIXED);
    all.put("topic.prefix", "icewake");
    // The driver puts this between single quotes, and the server reads it as a list of identifiers.
    all.put("publication.name", PgSql.identifier(publication).replace("'", "''"));
    return new PostgresConnectorConfig(Configuration.from(all));
  }

  private void take(String key, String value) {
    Optional<String> fault = fault(key, value);
    if (fault.isPresent()) {
      String cause = "source.debezium: " + key + " " + fault.get() + ".";
      findings.add(Finding.error(SETTING_UNUSABLE, cause, "Remove it."));
    } else if (CONNECTION.matcher(key).lookingAt()) {
      driverOptions.put(driverOption(key), value);
    } else {
      accepted.put(key, value);
    }
  }

  private static Optional<String> fault(String key, String value) {
    if (TUNABLE.containsKey(key)) {
      int most = key.endsWith(".ms") ? LONGEST_INTERVAL_MILLIS : 999_999_999;
      boolean valid = value.matches("[1-9]\\d{0,8}") && Integer.parseInt(value) <= most;
      return unless(valid, "must be a whole number from 1 to " + most);
    }
    if (key.equals(FAILOVER)) {
      return unless(value.matches("(?i)true|false"), "must be true or false");
    }
    if (FIXED.containsKey(key)) {
      return unless(
          value.equalsIgnoreCase(FIXED.get(key)),
          "would break icewake's promises unless it is " + FIXED.get(key));
    }
    if (HARMFUL.matcher(key).matches()) {
      return Optional.of(
          "would break icewake's promises, since icewake itself decides what is read and"
              + " confirmed");
    }
    return unless(
        CONNECTION.matcher(key).lookingAt() && DriverOptions.isAllowed(driverOption(key)),
        "can have no effect, since icewake itself copies the tables and converts their values");
  }

  private static String driverOption(String key) {
    return CONNECTION.matcher(key).replaceFirst("");
  }

  private static Optional<String> unless(boolean valid, String fault) {
    return valid ? Optional.empty() : Optional.of(fault);
  }
}
