package io.icewake.pipeline;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.icewake.failure.LogGapException;
import io.icewake.failure.SetupException;
import io.icewake.source.Log;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.state.PipelineState;
import io.icewake.state.Request;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The log, opened at the checkpoint or, failing that, from now on.
 *
 * @param continues whether it goes on from the checkpoint, so that tables can too
 */
record LogStart(Log log, Position position, boolean continues) {
  private static final Logger LOG = LoggerFactory.getLogger(LogStart.class);

  /** A gap in the log is accepted only from a user who has asked to copy everything again. */
  static LogStart open(Source source, PipelineState state) {
    if (state.position() != null) {
      try {
        Optional.ofNullable(state.sourceMemory()).ifPresent(source::recall);
        return openEarliest(source, state.resumePositions(source::position));
      } catch (SetupException e) {
        if (state.requests().stream().noneMatch(Request::resyncsAll)) {
          throw e;
        }
        LOG.info("The source's log does not continue the checkpoint, so it is set up anew.");
      }
    }
    Position start = source.establish();
    return new LogStart(source.openLog(start), start, false);
  }

  /** A binary log expires although it is held for a table, which must not stop the others. */
  private static LogStart openEarliest(Source source, List<Position> positions) {
    LogGapException gap = null;
    for (Position position : positions) {
      try {
        return new LogStart(source.openLog(position), position, true);
      } catch (LogGapException e) {
        gap = requireNonNullElse(gap, e);
      }
    }
    throw requireNonNull(gap);
  }
}
