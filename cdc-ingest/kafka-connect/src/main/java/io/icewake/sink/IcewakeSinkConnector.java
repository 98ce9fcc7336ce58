package io.icewake.sink;

import io.icewake.failure.SetupException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.config.Config;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigValue;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.errors.ConnectException;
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
      try {
        SinkSettings.read(wanted, Runtime.getRuntime().maxMemory());
      } catch (SetupException e) {
        e.lines().forEach(fault -> concerned(values, fault).addErrorMessage(fault));
      }
    }
    return new Config(values);
  }

  @Override
  public void start(Map<String, String> given) {
    properties = given;
    SinkServices services;
    try {
      services = SinkServices.open(SinkSettings.read(given, Runtime.getRuntime().maxMemory()));
    } catch (SetupException e) {
      throw new ConnectException(e.getMessage());
    }
    watch = new Thread(new SuspensionPoller(services, context())::run, "icewake-suspensions");
    watch.setDaemon(true);
    watch.start();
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

  /** A fault begins with the name of its setting, and Connect shows it only beside a known one. */
  private static ConfigValue concerned(List<ConfigValue> values, String fault) {
    String named =
        values.stream()
            .map(ConfigValue::name)
            .filter(fault::startsWith)
            .findFirst()
            .orElse(
                fault.startsWith(SinkOptions.CATALOG)
                    ? SinkOptions.CATALOG_TYPE
                    : SinkOptions.TABLES);
    return values.stream().filter(value -> value.name().equals(named)).findFirst().orElseThrow();
  }
}
