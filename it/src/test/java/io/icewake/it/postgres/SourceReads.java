package io.icewake.it.postgres;

import io.icewake.testing.Database;
import java.util.concurrent.locks.LockSupport;

/** Counts the rows that all sessions read from a database's tables. */
record SourceReads(Database source) {
  /** The work must end its sessions, since that is when they report. */
  long during(Runnable work) {
    long before = total();
    work.run();
    return total() - before;
  }

  private long total() {
    String others =
        "select count(*) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend'";
    for (int waits = 0; waits < 100 && !source.value(others).equals("0"); waits++) {
      LockSupport.parkNanos(50_000_000);
    }
    return Long.parseLong(
        source.value(
            "select coalesce(sum(seq_tup_read + coalesce(idx_tup_fetch, 0)), 0) from pg_stat_user_tables where schemaname <> 'partman'"));
  }
}
