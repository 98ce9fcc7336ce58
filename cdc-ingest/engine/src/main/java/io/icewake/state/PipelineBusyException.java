package io.icewake.state;

import static io.icewake.failure.StandardErrorCode.PIPELINE_BUSY;

import io.icewake.failure.SetupException;
import org.jspecify.annotations.Nullable;

/** Another process runs this pipeline. */
public final class PipelineBusyException extends SetupException {
  private static final long serialVersionUID = 1L;

  public PipelineBusyException(@Nullable PipelineOwner owner) {
    super(
        PIPELINE_BUSY,
        "Another icewake is already running this pipeline"
            + (owner == null ? "." : " (process %d on %s).".formatted(owner.pid(), owner.host())),
        "Stop it first, or give this one another `name`.");
  }
}
