package io.icewake.testing;

import io.icewake.state.PipelineOwner;
import io.icewake.state.TableCheckpoint;
import io.icewake.status.StatusReport;
import java.time.Instant;
import java.util.List;

/** The status of a {@link SampleState}. */
public final class SampleStatus {
  private SampleStatus() {}

  public static StatusReport report(Instant time, TableCheckpoint... tables) {
    return StatusReport.of(
        SampleSettings.of("", ""),
        SampleState.running(List.of(tables)),
        new PipelineOwner("me", "here", 1, time, time, null),
        time);
  }
}
