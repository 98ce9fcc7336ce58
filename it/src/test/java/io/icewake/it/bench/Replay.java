package io.icewake.it.bench;

import io.icewake.config.SourceReader;
import java.io.IOException;
import java.nio.file.Path;

/** A first copy, and the backlog since then, which any number of contenders can drain in turn. */
final class Replay {
  private static final String SAVED_SLOT = "saved";

  private final PostgresWorkload source;
  private final LocalLake lake;
  private final Daemon daemon;
  private final Path saved;

  Replay(Plan plan, Report report, PostgresWorkload source) throws IOException {
    this.source = source;
    lake = new LocalLake(plan);
    daemon = new Daemon(plan, report, source, lake);
    saved = plan.newFolder("saved");
  }

  /** Copies from nothing, and keeps the result for {@link #rewind}. */
  Run copy() throws Exception {
    Folders.delete(lake.warehouse());
    Run run;
    try (ChildProcess child = daemon.startAnew("")) {
      run = daemon.awaitCopy(child);
      daemon.stop(child);
    }
    lake.check(source);
    source.slots().copy(daemon.name(), SAVED_SLOT);
    Folders.copy(lake.warehouse(), saved);
    return run;
  }

  /** Takes in the backlog, timed from when it opens its slot. */
  Run drain(SourceReader reader) throws Exception {
    return drain(reader, "");
  }

  Run drain(SourceReader reader, String moreSettings) throws Exception {
    rewind(daemon.name());
    Slots slots = source.slots();
    String sending = "confirmed_flush_lsn < (select max(sent_lsn) from pg_stat_replication)";
    try (ChildProcess child = daemon.start(reader, moreSettings)) {
      ChildProcess.Mark begun = child.await("its slot", () -> slots.has(daemon.name(), "active"));
      ChildProcess.Mark reading = child.await("a change", () -> slots.has(SAVED_SLOT, sending));
      Run run = child.between(begun, daemon.awaitCaughtUp(child), source.changes());
      daemon.finish(child);
      return run.startingAfter(child.secondsTo(reading));
    }
  }

  Run drainIntoNothing() throws Exception {
    rewindSlot("wire");
    return Wire.drain(source.database(), "wire", daemon.name(), source.changes());
  }

  /** Puts the warehouse and a slot back to the end of the copy. */
  void rewind(String slot) throws Exception {
    Folders.copy(saved, lake.warehouse());
    rewindSlot(slot);
  }

  void rewindSlot(String slot) throws Exception {
    source.slots().copy(SAVED_SLOT, slot);
  }

  Daemon daemon() {
    return daemon;
  }

  LocalLake lake() {
    return lake;
  }
}
