package io.icewake.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.wal.PgOutputSettings;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DebeziumSettingsTest {
  private static PgOutputSettings parse(String entries) {
    return new PgOutputSettings(
        Follower.settings("postgresql://127.0.0.1/shop", "debezium: {" + entries + "}").source());
  }

  @ParameterizedTest
  @CsvSource({
    "skipped.operations, d, would break",
    "lsn.flush.mode, connector_and_driver, would break",
    "slot.stream.params, origin=none, would break",
    "table.include.list, public.t, would break",
    "database.password, hunter2, would break",
    "decimal.handling.mode, double, can have no effect",
    "driver.preferQueryMode, extended, can have no effect",
    "max.batch.size, many, must be a whole number",
    "status.update.interval.ms, 60000, from 1 to 20000"
  })
  void aRefusedKeyIsAnErrorThatSaysWhyAndKeepsItsValueSecret(String key, String value, String why) {
    List<Finding> findings = parse(key + ": " + value).findings();

    assertThat(findings).extracting(Finding::severity).containsExactly(Severity.ERROR);
    assertThat(findings.get(0).message()).contains(key, why).doesNotContain(" " + value + ".");
  }

  @Test
  void keysThatTuneTheReaderOrTheDriverAreTaken() {
    PgOutputSettings settings =
        parse(
            "max.batch.size: 10, plugin.name: pgoutput, slot.failover: false,"
                + " database.sslmode: require, driver.connectTimeout: 5");

    assertThat(settings.findings()).isEmpty();
    assertThat(settings.failover()).isFalse();
    assertThat(settings.driverOptions())
        .isEqualTo(Map.of("sslmode", "require", "connectTimeout", "5"));
  }
}
