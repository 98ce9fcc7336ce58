package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.LogEvent.Operation;
import io.icewake.source.RejectedValue;
import io.icewake.writer.TableShape;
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
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class ConnectorChangeTest {
  private static final ConnectorSchema SCHEMA =
      new ConnectorSchema(new TableShape(List.of(), List.of()), Set.of());

  @Test
  void eachOperationAndKindOfValueIsReadAsItWasWritten() throws IOException {
    @Nullable Object[] key = {1, null};
    @Nullable Object[] row = {
      1,
      2L,
      1.5f,
      -0.0,
      true,
      null,
      "",
      "gr\u00fc\u00df",
      new BigDecimal("1.50"),
      ByteBuffer.wrap(new byte[] {1, 2}),
      Arrays.asList(1, null),
      Map.of("k", "v"),
      Unchanged.VALUE,
      new RejectedValue("NaN", "no number")
    };
    List<ConnectorChange> changes =
        List.of(
            new ConnectorChange("t", 7, SCHEMA, Operation.INSERT, null, row),
            new ConnectorChange("t", 7, SCHEMA, Operation.UPDATE, null, row),
            new ConnectorChange("t", 7, SCHEMA, Operation.UPDATE, key, row),
            new ConnectorChange("t", 7, SCHEMA, Operation.DELETE, key, null));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (ConnectorChange change : changes) {
      change.write(new DataOutputStream(bytes));
    }

    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
    for (ConnectorChange change : changes) {
      ConnectorChange read = (ConnectorChange) SCHEMA.read("t", 7, in);
      assertThat(read.tableId()).isEqualTo("t");
      assertThat(read.timeMicros()).isEqualTo(7);
      assertThat(read.schema()).isSameAs(SCHEMA);
      assertThat(read.operation()).isEqualTo(change.operation());
      assertThat(read.before()).isEqualTo(change.before());
      assertThat(read.after()).isEqualTo(change.after());
    }
    assertThat(in.available()).isZero();
  }

  @Test
  void theSizeCountsALargeValueAtAnyDepth() {
    String text = "x".repeat(100_000);
    for (Object value :
        List.of(
            text,
            ByteBuffer.allocate(100_000),
            List.of(text),
            Map.of("k", text),
            new RejectedValue(text, ""))) {
      Object[] row = {value};
      assertThat(new ConnectorChange("t", 0, SCHEMA, Operation.INSERT, null, row).sizeBytes())
          .isBetween(100_000L, 250_000L);
    }
  }
}
