package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.DeleteMode;
import io.icewake.config.ReplicationMode;
import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigValue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SinkSettingsTest {
  private static final long GIBIBYTE = 1L << 30;

  private final Map<String, String> properties =
      new HashMap<>(
          Map.of(
              "name", "Shop-sink",
              "kafka.bootstrap.servers", "broker:9092",
              "target.warehouse", "/lake"));

  @Test
  void theDefaultsAreTheDaemonsWithTheHeapSharedAmongTasks() {
    assertThat(SinkSettings.read(properties, 8 * GIBIBYTE).common().index().memoryBytes())
        .isEqualTo(GIBIBYTE);
    properties.put("tasks.max", "4");

    Settings settings = SinkSettings.read(properties, 3 * GIBIBYTE).common();

    assertThat(settings.name()).isEqualTo("shop_sink");
    assertThat(settings.commit().interval()).isEqualTo(Duration.ofSeconds(10));
    assertThat(settings.commit().bufferBytes()).isEqualTo(3 * GIBIBYTE / 20);
    assertThat(settings.index().memoryBytes()).isEqualTo(GIBIBYTE / 4);
    assertThat(settings.index().deletes()).isEqualTo(DeleteMode.POSITION);
  }

  @Test
  void valuesKeepTheirTextAndMeanWhatTheyDoInTheFile() {
    String odd = "a${b}: \"c\" #\n\\ é";
    properties.put("target.catalog.type", "REST");
    properties.put("target.catalog.header.X-Odd", odd);
    properties.put("hash-secret", odd);
    properties.put("kafka.security.protocol", "SSL");
    properties.put("target.namespace", "{database}_{schema}");
    properties.put("tables", "public.orders:\n  mode: History\n  partition-by: [\"day(at)\"]");

    SinkSettings read = SinkSettings.read(properties, GIBIBYTE);
    Settings settings = read.forDatabase("my shop/1");

    assertThat(settings.target().catalog()).isEqualTo(Map.of("type", "rest", "header.X-Odd", odd));
    assertThat(settings.hashSecret().orElseThrow().reveal()).isEqualTo(odd);
    assertThat(settings.table("public", "orders").namespace()).containsExactly("my_shop_1_public");
    assertThat(settings.table("public", "orders").mode()).isEqualTo(ReplicationMode.HISTORY);
    assertThat(read.kafka()).containsOnlyKeys("bootstrap.servers", "security.protocol");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          commit.interval  | soon                            | commit.interval  | is not a duration
          commit.intervall | 5s                              | commit.interval  | commit.interval
          index.deletes    | adaptive                        | index.deletes    | only be position
          index.memory     | 60TiB                           | index.memory     | KAFKA_HEAP_OPTS
          target.warehouse | ./lake                          | target.warehouse | is relative
          target.warehouse | s3://lake                       | target.warehouse | target.catalog.type
          target.catalog.type | hadoop                       | target.catalog.type | loses commits
          errors.tolerance | all                             | tables           | deadletterqueue
          source.url       | postgresql://db/shop            | tables           | not a setting
          tables           | {public.a: {key: id}}           | tables           | message.key.columns
          tables           | {public.a: {columns: {b: hash}}} | hash-secret     | is required
          tables           | {public.a: [                    | tables           | brackets
          """)
  void validationShowsEachFaultBesideASetting(String key, String value, String at, String words) {
    properties.put("tasks.max", "2");
    properties.put(key, value);

    List<ConfigValue> faulty =
        new IcewakeSinkConnector()
            .validate(properties).configValues().stream()
                .filter(each -> !each.errorMessages().isEmpty())
                .toList();

    assertThat(faulty).extracting(ConfigValue::name).containsExactly(at);
    assertThat(faulty.get(0).errorMessages()).singleElement().asString().contains(words);
  }

  @Test
  void aLoginThatKafkaCannotParseIsRefusedAtOnceAndNotQuoted() throws IOException {
    try (ServerSocket own = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        KafkaTopicAdmin topics =
            new KafkaTopicAdmin(
                Map.of(
                    "bootstrap.servers", "localhost:" + own.getLocalPort(),
                    "security.protocol", "SASL_PLAINTEXT",
                    "sasl.jaas.config", "Module required password=two words;"))) {
      assertThatThrownBy(() -> topics.describe("any"))
          .isInstanceOf(SetupException.class)
          .hasMessageContaining("sasl.jaas.config")
          .hasMessageNotContaining("'words'")
          .hasNoCause();
    }
  }

  @Test
  void everySecretIsAPassword() {
    assertThat(SinkOptions.definition().configKeys().values())
        .filteredOn(key -> key.name.matches(".*(secret|token|password|credential|jaas).*"))
        .hasSizeGreaterThan(8)
        .allMatch(key -> key.type == ConfigDef.Type.PASSWORD);
  }
}
