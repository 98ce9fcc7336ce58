package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.connection.WalPosition;
import io.icewake.testing.Database;
import java.io.OutputStream;
import java.sql.Connection;
import org.postgresql.PGConnection;

/** How fast the source can give its rows and its log to a reader that does nothing with them. */
record SourceLimits(PostgresWorkload shop) {
  Run copy() throws Exception {
    IdleWait.await();
    try (Connection connection = shop.database().connect()) {
      long start = System.nanoTime();
      long rows =
          connection
              .unwrap(PGConnection.class)
              .getCopyAPI()
              .copyOut(
                  "copy " + Shape.table(0) + " to stdout (format binary)",
                  OutputStream.nullOutputStream());
      Run run = Run.timed(rows, Numbers.secondsSince(start));
      assertThat(rows).as("copied rows").isEqualTo(shop.rows());
      return run;
    }
  }

  Run log(Daemon daemon, String end) throws Exception {
    Database database = shop.database();
    shop.copySlot(daemon.savedSlot(), "source_limit");
    ProcessBuilder builder =
        new ProcessBuilder(
            database.server().bin().resolve("pg_recvlogical").toString(),
            "--dbname=host=127.0.0.1 port=%d user=postgres dbname=%s"
                .formatted(database.server().port(), database.name()),
            "--slot=source_limit",
            "--start",
            "--no-loop",
            "--endpos=" + end,
            "--option=proto_version=1",
            "--option=publication_names=" + daemon.name(),
            "--file=/dev/null");
    builder.environment().put("PGPASSWORD", database.server().password());
    IdleWait.await();
    long start = System.nanoTime();
    int exit = builder.inheritIO().start().waitFor();
    Run run = Run.timed(shop.changes(), Numbers.secondsSince(start));
    assertThat(exit).as("the exit code of pg_recvlogical").isZero();
    String confirmed =
        database.value(
            "select confirmed_flush_lsn from pg_replication_slots where slot_name = 'source_limit'");
    assertThat(WalPosition.parseLsn(confirmed))
        .as("the log that it read")
        .isGreaterThan(shop.lastChanges().get(Shape.table(0)));
    return run;
  }
}
