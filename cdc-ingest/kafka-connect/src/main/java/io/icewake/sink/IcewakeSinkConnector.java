package io.icewake.sink;

import io.icewake.config.SettingsError;
import io.icewake.failure.Problem;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.config.Config;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigValue;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.jspecify.annotations.Nullable;

/** Keeps Iceberg tables equal to the tables whose changes Debezium writes to Kafka. */
public final class IcewakeSinkConnector extends SinkConnector {
  private Map<String, String> properties = Map.of();
  private @Nullable Thread watch;

  static String release() {
    return Objects.requireNonNullElse(
        IcewakeSinkConnector.class.getPackage().getImplementationVersion(), "unknown");
  }

  @Override
  public String version() {
    return release();
  }

  @Override
  public ConfigDef config() {
    return SinkOptions.definition();
  }

  @Override
  public Config validate(Map<String, String> wanted) {
    List<ConfigValue> values = config().validate(wanted);
    if (values.stream().allMatch(value -> value.errorMessages().isEmpty())) {
      for (SettingsError error : SinkSettings.check(wanted, Runtime.getRuntime().maxMemory())) {
        Problem problem = SinkSettings.problem(error);
        concerned(values, SinkSettings.property(error)).addErrorMessage(problem.message());
      }
    }
    return new Config(values);
  }

  @Override
  public void start(Map<String, String> given) {
    properties = given;
    SinkSettings settings = SinkSettings.read(given, Runtime.getRuntime().maxMemory());
    SuspensionReports reports = new SuspensionReports(SinkServices.open(settings));
    watch = SinkServices.startDaemon(() -> reports.watch(context()), "icewake-suspensions");
  }

  @Override
  public Class<? extends Task> taskClass() {
    return IcewakeSinkTask.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int maxTasks) {
    return Collections.nCopies(maxTasks, properties);
  }

  @Override
  public void stop() {
    if (watch != null) {
      watch.interrupt();
    }
  }

  /** Connect shows an error only beside a property that it knows. */
  private static ConfigValue concerned(List<ConfigValue> values, String property) {
    String otherwise =
        property.startsWith(SinkOptions.CATALOG) ? SinkOptions.CATALOG_TYPE : SinkOptions.TABLES;
    return values.stream()
        .filter(value -> property.startsWith(value.name()))
        .findFirst()
        .or(() -> values.stream().filter(value -> value.name().equals(otherwise)).findFirst())
        .orElseThrow();
  }
}
