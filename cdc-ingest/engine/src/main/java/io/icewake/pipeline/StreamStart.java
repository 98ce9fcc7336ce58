package io.icewake.pipeline;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.icewake.failure.LogGapException;
import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineState;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The log, opened at the checkpoint or, failing that, from now on.
 *
 * @param continues whether it goes on from the checkpoint, so that tables can too
 */
record StreamStart(ChangeStream log, LogPosition position, boolean continues) {
  private static final Logger LOG = LoggerFactory.getLogger(StreamStart.class);

  /** A gap in the log is accepted only from a user who has asked to copy everything again. */
  static StreamStart open(Source source, PipelineState state) {
    if (state.position() != null) {
      try {
        Optional.ofNullable(state.sourceMemory()).ifPresent(source::restoreSchemaHistory);
        return openEarliest(source, state.resumePositions(source::position));
      } catch (SetupException e) {
        if (state.requests().stream().noneMatch(AdminRequest::resyncsAll)) {
          throw e;
        }
        LOG.info("The source's log does not continue the checkpoint, so it is set up anew.");
      }
    }
    LogPosition start = source.initializeLog();
    return new StreamStart(source.openLog(start), start, false);
  }

  /** A binary log expires although it is held for a table, which must not stop the others. */
  private static StreamStart openEarliest(Source source, List<LogPosition> positions) {
    LogGapException gap = null;
    for (LogPosition position : positions) {
      try {
        return new StreamStart(source.openLog(position), position, true);
      } catch (LogGapException e) {
        gap = requireNonNullElse(gap, e);
      }
    }
    throw requireNonNull(gap);
  }
}
