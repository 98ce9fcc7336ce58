package io.icewake.it.bench;

import com.sun.management.ThreadMXBean;
import io.icewake.writer.RowChange;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/**
 * The heap that the writer alone allocates for each change of the reference stream, from the row
 * that it is given to the commit. It does all of that on the calling thread.
 */
record Allocations(Plan plan, Report report) {
  private static final int COMMITS = 4;

  void run() throws IOException {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    int rows = plan.sized(1_000_000, 2000);
    List<Double> perChange = new ArrayList<>();
    // The first run is left out: the compiler has yet to remove the objects that it can.
    for (int run = 0; run <= plan.runs(); run++) {
      Model model = new Model(rows);
      try (WriterFixture lake = new WriterFixture(plan, model)) {
        Traffic traffic = new Traffic(rows);
        double bytes = 0;
        long changes = 0;
        for (int commit = 0; commit < COMMITS; commit++) {
          List<RowChange> batch = WriterAlone.batch(model, traffic, rows / COMMITS);
          long before = threads.getCurrentThreadAllocatedBytes();
          lake.commit(batch);
          bytes += threads.getCurrentThreadAllocatedBytes() - before;
          changes += batch.size();
        }
        lake.check(model.digest());
        report.progress("%,.0f bytes for each change", bytes / changes);
        if (run > 0) {
          perChange.add(bytes / changes);
        }
      }
    }
    report.figure("bytes that the writer allocates for each change", Numbers.median(perChange));
  }
}
