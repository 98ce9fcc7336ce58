package io.icewake.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.LogEvent;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.testing.PostgresServer;
import java.util.List;
import org.junit.jupiter.api.Test;

class PartitionLogIT {
  @Test
  void onlyTheLogShowsAPartitionThatCameAndWentWithItsRows() {
    try (PostgresServer server = PostgresServer.start();
        Follower follower = new Follower(server)) {
      follower.asOwner(
          "create table t (id int primary key) partition by range (id)",
          "create table kept partition of t for values from (0) to (10)");
      Source source = follower.source();
      Position start = Follower.establish(source);
      SourceTable table = source.survey().tables().get(0);
      follower.asOwner(
          "insert into t values (1), (2)",
          "create table brief partition of t for values from (10) to (20)",
          "insert into t values (11), (12)",
          "drop table brief",
          "insert into t values (3)");

      TableDecoder decoder = source.decoder(table);
      List<LogEvent.Row> rows = Follower.rows(Follower.drain(source, follower.open(source, start)));
      assertThat(rows.stream().map(row -> decoder.follow(row.layout()).isPresent()))
          .containsExactly(false, false, true, false, false);
      assertThat(source.decoder(table).follow(rows.get(4).layout())).isEmpty();
    }
  }
}
