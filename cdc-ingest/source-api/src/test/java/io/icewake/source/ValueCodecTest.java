package io.icewake.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.Unchanged;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ValueCodecTest {
  @Test
  void everyKindOfValueComesBackAsItWas() throws IOException {
    List<Object> values =
        Arrays.asList(
            null,
            "",
            "é😀",
            true,
            1,
            1L,
            -0.0f,
            Double.NaN,
            new BigDecimal("0.00000000010"),
            ByteBuffer.wrap(new byte[] {1, 2, 3}, 1, 1).slice(),
            Map.of("k", List.of(1)),
            Unchanged.VALUE,
            new RejectedValue("NaN", "no"));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    ValueCodec.write(values, new DataOutputStream(bytes));

    assertThat(ValueCodec.read(new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()))))
        .isEqualTo(values);
  }
}
