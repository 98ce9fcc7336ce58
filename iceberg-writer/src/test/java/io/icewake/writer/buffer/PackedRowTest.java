package io.icewake.writer.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.Unchanged;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PackedRowTest {
  @Test
  void everyPlainValueComesBackEqual() {
    ByteBuffer slice = ByteBuffer.wrap(new byte[] {1, 2, 3, 4}, 1, 2);
    Object[] row = {
      null,
      true,
      false,
      Integer.MIN_VALUE,
      Long.MIN_VALUE,
      Float.NaN,
      -0.0,
      new BigDecimal("-9999999999999999.99"),
      new BigDecimal("0.000"),
      new BigDecimal("1E-30"),
      new BigDecimal("12E+3"),
      new BigDecimal("9999999999999999999"),
      new BigDecimal("-1148948.76000000000000000000"),
      "",
      "a\0é€😀",
      slice,
      ByteBuffer.allocate(0)
    };
    assertThat(PackedRow.unpack(PackedRow.pack(row))).isEqualTo(row);
    assertThat(slice.remaining()).isEqualTo(2);
  }

  @Test
  void anEntryKeepsWhatCannotBePackedAsItIs() {
    for (Object value :
        List.of(
            List.of(1),
            Map.of("a", "b"),
            Unchanged.VALUE,
            "x".repeat(70_000),
            ByteBuffer.allocate(70_000))) {
      BufferEntry entry = new BufferEntry(0, 1);
      entry.hold(new Object[] {1, "packed before"}, null);
      Object[] row = {1, value};
      entry.hold(row, null);
      assertThat(entry.row()).isSameAs(row);
    }
  }

  @Test
  void rowsAroundTheSizeLimitSurvive() {
    for (int length = 1; length < 2000; length++) {
      Object[] row = new Object[length];
      Arrays.setAll(row, at -> at % 2 == 0 ? "€€€€€" : BigDecimal.ONE);
      BufferEntry entry = new BufferEntry(0, 1);
      entry.hold(row, null);
      assertThat(Arrays.equals(entry.row(), row)).isTrue();
    }
  }
}
