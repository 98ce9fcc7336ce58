package io.icewake.postgres;

import static io.icewake.postgres.Follower.changes;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.end;
import static io.icewake.postgres.Follower.establish;
import static io.icewake.postgres.Follower.readTo;
import static io.icewake.postgres.Follower.rows;
import static io.icewake.postgres.Follower.tables;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.SourceReader;
import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding.Severity;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.TableName;
import io.icewake.testing.PostgresServer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class VersionsIT {
  @ParameterizedTest
  @CsvSource({"14, NATIVE", "15, NATIVE", "18, NATIVE", "14, DEBEZIUM", "18, DEBEZIUM"})
  void aViewAndTheLogAfterItHoldEveryChangeOnce(int version, SourceReader reader) {
    try (PostgresServer server = PostgresServer.start(version);
        Follower follower = new Follower(server).readingWith(reader)) {
      follower.asOwner(
          "create table t (id int primary key, v text)", "insert into t values (1, 'copied')");
      Source source = follower.source();
      DiscoveredTables inspected = source.inspect();
      assertThat(tables(inspected)).containsExactly("t");
      assertThat(inspected.findings())
          .filteredOn(finding -> finding.severity() != Severity.OK)
          .singleElement()
          .matches(finding -> finding.fix().contains("max_slot_wal_keep_size"));
      establish(source);
      follower.asOwner("insert into t values (2, 'copied')");
      List<Object> copied = new ArrayList<>();
      LogPosition position;
      try (SourceSnapshot snapshot = source.openSnapshot()) {
        position = snapshot.position();
        follower.asOwner(
            "insert into t values (3, 'a'); update t set id = 4 where id = 3",
            "delete from t where id = 1");
        try (SourceSnapshot.Scan scan = snapshot.scan(new TableName("public", "t"))) {
          scan.chunks().forEach(chunk -> chunk.read(row -> copied.add(row[0])));
        }
      }
      follower.asOwner("truncate t");

      ChangeStream log = follower.open(source, position);
      List<LogEvent> events = drain(source, log);

      assertThat(copied).containsExactlyInAnyOrder(1, 2);
      assertThat(changes(events))
          .containsExactly(
              "INSERT null [3, a]", "UPDATE [3, null] [4, a]", "DELETE [1, null] null");
      assertThat(events)
          .filteredOn(LogEvent.Truncate.class::isInstance)
          .extracting(event -> ((LogEvent.Truncate) event).tableId())
          .containsExactly(inspected.tables().get(0).id());
      assertThat(Instant.ofEpochMilli(rows(events).get(0).timeMicros() / 1000))
          .isBetween(Instant.now().minusSeconds(600), Instant.now());
      try (Source.RetainedLog held = source.holdLog();
          ChangeStream side = held.open(position)) {
        assertThat(changes(readTo(side, end(events)))).isEqualTo(changes(events));
      }
      log.close();
      assertThat(source.teardown()).allMatch(line -> line.startsWith("Dropped"));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {14, 18})
  void changesMadeWhileThePublicationWasAwayAreAGap(int version) {
    try (PostgresServer server = PostgresServer.start(version);
        Follower follower = new Follower(server)) {
      String create = "create publication " + follower.slot + " for all tables";
      follower.database.execute("create table t (id int primary key)", create);
      Source source = follower.source();
      LogPosition start = establish(source);
      follower.database.execute(
          "drop publication " + follower.slot, "insert into t values (1)", create);

      for (SourceReader reader : SourceReader.values()) {
        Source reading = follower.readingWith(reader).source();
        try (ChangeStream log = reading.openLog(start)) {
          assertThatThrownBy(() -> drain(reading, log))
              .isInstanceOf(SetupException.class)
              .hasMessageContainingAll("publication did not exist", "icewake resync --all");
        }
      }
    }
  }
}
