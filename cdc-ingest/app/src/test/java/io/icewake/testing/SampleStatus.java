package io.icewake.testing;

import io.icewake.state.Owner;
import io.icewake.state.TableState;
import io.icewake.status.StatusReport;
import java.time.Instant;
import java.util.List;

/** The status of a {@link SampleState}. */
public final class SampleStatus {
  private SampleStatus() {}

  public static StatusReport report(Instant time, TableState... tables) {
    return StatusReport.of(
        SampleSettings.of("", ""),
        SampleState.running(List.of(tables)),
        new Owner("me", "here", 1, time, time, null),
        time);
  }
}
