package io.icewake.postgres;

import static io.icewake.postgres.Follower.await;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.end;
import static io.icewake.postgres.Follower.establish;
import static io.icewake.postgres.Follower.readOn;
import static io.icewake.postgres.Follower.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.SourceReader;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.testing.PostgresServer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SynchronousStandbyIT {
  private static final String SETTING = "synchronous_standby_names";
  private static final String WAITING =
      "select count(*) = 1 from pg_stat_activity where wait_event = 'SyncRep'";

  @ParameterizedTest
  @EnumSource
  void aCommitThatWaitsForAStandbyIsNotReleasedWhenTheSettingComesToMatch(SourceReader reader) {
    try (PostgresServer server = PostgresServer.start();
        Follower follower = new Follower(server).readingWith(reader)) {
      follower.asOwner("create table t (id int primary key)");
      Source source = follower.source();
      LogPosition start = establish(source);
      ChangeStream log = follower.open(source, start);
      setStandbys(follower, "away");
      // Commits begin to wait once the checkpointer has read the setting.
      follower.database.execute("checkpoint");
      CompletableFuture<Void> commit =
          CompletableFuture.runAsync(() -> follower.asOwner("insert into t values (1)"));
      await(follower.database, WAITING);
      LogPosition pastTheCommit = end(drain(source, log));

      setStandbys(follower, "ANY 1 (away, \"IceWake\")");
      log.acknowledge(pastTheCommit);

      assertThatThrownBy(() -> readOn(log))
          .isInstanceOf(OutageException.class)
          .hasMessageContaining(SETTING);
      await(follower.database, "select count(*) = 0 from pg_stat_replication");
      List<Runnable> retried =
          List.of(source::heartbeat, () -> source.openLog(start), source::openSnapshot);
      for (Runnable work : retried) {
        assertThatThrownBy(work::run)
            .isInstanceOf(OutageException.class)
            .hasMessageContaining(SETTING);
      }
      assertThatThrownBy(source::holdLog)
          .isInstanceOf(SetupException.class)
          .hasMessageContaining(SETTING);
      assertThat(errors(follower.source())).singleElement().asString().contains(SETTING);
      assertThat(errors(follower.sourceAt(follower.url() + "?application_name=lake"))).isEmpty();
      assertThat(errors(follower.sourceAt(follower.url() + "?application_name=Away"))).hasSize(1);
      assertThat(follower.database.value(WAITING)).isEqualTo("t");

      setStandbys(follower, "");
      commit.join();
      assertThat(rows(drain(source, follower.open(source, start)))).hasSize(1);
    }
  }

  private static void setStandbys(Follower follower, String names) {
    follower.database.execute(
        "alter system set %s = '%s'".formatted(SETTING, names), "select pg_reload_conf()");
    await(follower.database, "current_setting('%s') = '%s'".formatted(SETTING, names));
  }

  private static List<String> errors(Source source) {
    return source.inspect().findings().stream()
        .filter(finding -> finding.severity() == Finding.Severity.ERROR)
        .map(Finding::message)
        .toList();
  }
}
