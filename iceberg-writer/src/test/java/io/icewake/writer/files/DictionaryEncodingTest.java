package io.icewake.writer.files;

import static org.apache.iceberg.TableProperties.PARQUET_DICT_ENCODING_ENABLED_COLUMN_PREFIX;
import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class DictionaryEncodingTest {
  private static final String PREFIX = PARQUET_DICT_ENCODING_ENABLED_COLUMN_PREFIX;
  private static final Schema SCHEMA =
      new Schema(
          optional(1, "distinct", Types.IntegerType.get()),
          optional(2, "chosen", Types.IntegerType.get()),
          optional(3, "repeats", Types.IntegerType.get()),
          optional(4, "missing", Types.IntegerType.get()));

  @Test
  void onlyAColumnThatHardlyRepeatsLosesItsDictionaryAndOnlyIfTheUserHasNotChosen() {
    List<PackedRow> sample =
        IntStream.range(0, 1000).mapToObj(n -> PackedRow.of(new Object[] {n, n, n % 900})).toList();
    assertThat(
            DictionaryEncoding.disableWhereUseless(
                Map.of(PREFIX + "chosen", "true"), SCHEMA, sample))
        .isEqualTo(Map.of(PREFIX + "chosen", "true", PREFIX + "distinct", "false"));
  }

  @Test
  void aFewRowsProveNothing() {
    List<PackedRow> sample =
        IntStream.range(0, 100).mapToObj(n -> PackedRow.of(new Object[] {n})).toList();
    assertThat(DictionaryEncoding.disableWhereUseless(Map.of(), SCHEMA, sample)).isEmpty();
  }
}
