package io.icewake.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.Finding;
import io.icewake.testing.SampleSettings;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MetadataSizeCheckTest {
  @Test
  void theDefaultCapNeedsNoEstimate() {
    assertThat(check("")).isEmpty();
    assertThat(check("maintenance: {keep-snapshots: 7d, max-snapshots: 200}")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "maintenance: {keep-snapshots: 1d} | OK | 8,640 snapshots | 8.2 MiB",
        "maintenance: {keep-snapshots: 7d} | WARNING | 60,480 snapshots | MiB",
        "tables: {a.b: {properties: {history.expire.max-snapshot-age-ms: 36000000}}} | OK | 3,600 | a.b"
      })
  void aLongerReachIsEstimated(String yaml, Finding.Severity severity, String count, String more) {
    assertThat(check(yaml))
        .singleElement()
        .satisfies(
            finding -> {
              assertThat(finding.severity()).isEqualTo(severity);
              assertThat(finding.message()).contains(count, more);
            });
  }

  private static List<Finding> check(String yaml) {
    return MetadataSizeCheck.check(SampleSettings.of("", yaml));
  }
}
