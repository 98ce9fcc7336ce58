package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PluginSnapshotTest {
  @Test
  void aRowCountsAgainstTheCopyRateWithAboutTheSizeOfItsValues() {
    String text = "x".repeat(1000);
    List<Object> row =
        Arrays.asList(7, null, text, ByteBuffer.allocate(1000), List.of(text), Map.of(text, text));

    assertThat(PluginSnapshot.sentBytes(row)).isBetween(5000L, 5050L);
  }
}
