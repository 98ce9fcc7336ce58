package io.icewake.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredStateTest {
  private final List<Integer> foldedAt = new ArrayList<>();
  private StoredState stored = StoredState.NONE;

  @Test
  void aBaseIsReplacedBeforeItsCopyCouldPassForAnOrphan() {
    for (int hour = 0; hour < 30; hour++) {
      store(hour, 1, "warning " + hour);
    }
    assertThat(foldedAt).containsExactly(0, 13, 26);
  }

  @Test
  void aLeaseNeedsNoNewBaseHoweverOldTheLastOneIs() {
    store(0, 1, "warning");
    store(100, 2, "warning");
    assertThat(foldedAt).containsExactly(0);
  }

  private void store(int hour, long epoch, String warning) {
    PipelineState state =
        new PipelineState(
            PipelineState.FORMAT_VERSION,
            epoch,
            null,
            null,
            List.of(),
            List.of(),
            null,
            List.of(warning),
            List.of(),
            Approvals.NONE,
            null,
            null,
            List.of(),
            List.of());
    stored =
        stored.next(
            state,
            Duration.ofHours(hour).toMillis(),
            patch -> {
              foldedAt.add(hour);
              return "base-" + hour;
            });
  }
}
