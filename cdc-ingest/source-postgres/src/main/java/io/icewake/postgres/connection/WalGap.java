package io.icewake.postgres.connection;

import io.icewake.failure.LogGapException;

/** The refusal to go on when the log does not continue the mirror. */
public final class WalGap {
  private WalGap() {}

  public static LogGapException after(WalPosition position, String slot, String reason) {
    return new LogGapException(
        ("The slot %s cannot give the changes after the mirror's position %s: %s. Run"
                + " `icewake resync --all` to copy the tables again.")
            .formatted(slot, position, reason));
  }
}
