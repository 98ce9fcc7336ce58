package io.icewake.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.testing.SampleRow;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IndexSizeCheckTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "long   | 40000  | adaptive | mirror  | OK      | up to 938 KiB",
        "long   | 500000 | adaptive | mirror  | OK      | need only 977 KiB",
        "long   | 600000 | adaptive | mirror  | WARNING | equality deletes",
        "string | 40000  | position | mirror  | WARNING | looked up",
        "string | 40000  | mixed    | mirror  | OK      | no index",
        "string | 40000  | adaptive | history | OK      | up to 0 B"
      })
  void warnsOnlyOfAnIndexThatCannotFit(
      String key, long rows, String deletes, String mode, Finding.Severity severity, String words) {
    TableName name = new TableName("public", "t");
    TableShape shape =
        new TableShape(List.of(new Column(1, "id", Types.fromPrimitiveString(key))), List.of(0));

    Finding finding =
        IndexSizeCheck.check(
            SampleSettings.of(
                "",
                "index: {memory: 1MiB, deletes: %s}\ntables: {'*': {mode: %s}}"
                    .formatted(deletes, mode)),
            new DiscoveredTables(
                List.of(new SourceTable(name, "1", shape, new SampleRow.Version(0))),
                Map.of(),
                List.of(),
                Map.of(name, rows)));

    assertThat(finding.severity()).isEqualTo(severity);
    assertThat(finding.message()).contains(words);
  }
}
