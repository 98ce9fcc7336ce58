package io.icewake.cli;

import io.icewake.pipeline.PipelineRunner;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCounters;
import io.icewake.text.Units;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Shows how far copies have got: a bar on a terminal, and otherwise a line every few seconds. */
final class CopyProgress {
  private static final Logger LOG = LoggerFactory.getLogger(CopyProgress.class);
  private static final int BAR_WIDTH = 24;
  private static final int NAME_WIDTH = 28;

  private CopyProgress() {}

  /** Calls {@link PipelineRunner#run}, showing progress meanwhile. */
  static PipelineState during(PipelineRunner runner, boolean once) {
    boolean terminal = Terminal.isInteractive() && LogFormat.chosen() == LogFormat.TEXT;
    long period = terminal ? 200 : 5000;
    ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    Future<?> ticks =
        timer.scheduleWithFixedDelay(
            () -> show(runner.state(), terminal), period, period, TimeUnit.MILLISECONDS);
    try {
      return runner.run(once);
    } finally {
      ticks.cancel(false);
      timer.shutdown();
    }
  }

  static String bar(TableCheckpoint table) {
    int filled = (int) (BAR_WIDTH * share(table.figures()));
    String name = Terminal.escape(table.source().toString());
    return String.format(
        Locale.ROOT,
        "%s [%s%s] %,d rows",
        name.substring(Math.max(0, name.length() - NAME_WIDTH)),
        "#".repeat(filled),
        "-".repeat(BAR_WIDTH - filled),
        table.figures().copiedRows());
  }

  private static void show(PipelineState state, boolean terminal) {
    List<TableCheckpoint> copying =
        state.tables().stream().filter(table -> isBeingRead(table.figures())).toList();
    if (terminal) {
      // The cursor goes back to the start, and each log line on a terminal first erases the line.
      String bar = copying.isEmpty() ? "" : bar(copying.get(copying.size() - 1));
      System.err.print(Terminal.ERASE_LINE + bar + "\r");
      return;
    }
    for (TableCheckpoint table : copying) {
      TableCounters counters = table.figures();
      LOG.info(
          "{}: copied {}{}",
          table.source(),
          Units.count(counters.copiedRows(), "row"),
          counters.rowsToCopy() > 0 ? ", about " + Math.round(100 * share(counters)) + "%" : "");
    }
  }

  private static boolean isBeingRead(TableCounters counters) {
    return counters.copiedRows() > 0 && counters.copiedRows() != counters.rowsToCopy();
  }

  /** Short of the whole, since the total is only the source's estimate. */
  private static double share(TableCounters counters) {
    return counters.rowsToCopy() > 0
        ? Math.min(0.99, (double) counters.copiedRows() / counters.rowsToCopy())
        : 0;
  }
}
