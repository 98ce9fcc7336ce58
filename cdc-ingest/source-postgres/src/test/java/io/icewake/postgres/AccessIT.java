package io.icewake.postgres;

import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.establish;
import static io.icewake.postgres.Follower.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.Finding.Severity;
import io.icewake.source.LogEvent;
import io.icewake.source.Source;
import io.icewake.testing.PostgresServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Followers.class)
class AccessIT {
  private final Follower follower;

  AccessIT(Follower follower) {
    this.follower = follower;
  }

  @Test
  void aWrongPasswordDatabaseOrOptionNamesTheFixAndNoSecret() {
    assertRefused(follower.database.url(follower.user, "wrong-" + Follower.PASSWORD), "password");
    assertRefused(follower.url().replace(":" + Follower.PASSWORD, ""), "password");
    assertRefused(follower.url() + "_missing", "database's name");
    assertRefused(follower.url() + "?sslmode=sometimes", "sslmode");
    assertRefused(follower.url() + "?sslcrl=revoked.pem", "sslcrl");
    assertRefused(follower.url() + "?sslmode=require", "TLS");
  }

  @Test
  void aRoleWithoutReplicationIsToldHowToGetItHereAndOnRds() {
    follower.database.execute("alter role " + follower.user + " noreplication");
    Source source = follower.source();

    assertThatThrownBy(source::initializeLog)
        .isInstanceOf(SetupException.class)
        .hasMessageContaining("check --sql");
    assertThat(errorSql(source))
        .containsExactly("ALTER ROLE \"" + follower.user + "\" REPLICATION");
    follower.database.execute("create role rds_replication");
    assertThat(errorSql(source))
        .containsExactly("GRANT rds_replication TO \"" + follower.user + "\"");
    follower.database.execute("drop role rds_replication");
  }

  @Test
  void theScriptMendsAServerThatIsNotSetUpForReplication() {
    try (PostgresServer plain =
            PostgresServer.start(
                "wal_level = minimal", "max_wal_senders = 0", "max_replication_slots = 1");
        Follower other = new Follower(plain)) {
      other.database.execute(
          "revoke execute on function pg_logical_emit_message(boolean, text, text) from public");
      List<String> script = errorSql(other.source());
      assertThat(script).hasSize(4);

      other.database.execute(script.toArray(String[]::new));
      plain.restart();

      Source source = other.source();
      assertThat(errorSql(source)).isEmpty();
      assertThat(drain(source, other.open(source, establish(source)))).hasSize(1);
    }
  }

  @Test
  void nothingWaitsForASynchronousStandbyThatIsAway() {
    try (PostgresServer waiting = PostgresServer.start();
        Follower other = new Follower(waiting)) {
      waiting.restart("synchronous_standby_names = 'away'");
      Source source = other.source();

      CompletableFuture<List<LogEvent>> events =
          CompletableFuture.supplyAsync(() -> drain(source, other.open(source, establish(source))));

      assertThat(events).succeedsWithin(Duration.ofSeconds(90));
    }
  }

  @Test
  void tlsOptionsApplyToEveryConnection(@TempDir Path folder) throws Exception {
    Path ours = certificate(folder, "ours", "127.0.0.1");
    Path theirs = certificate(folder, "theirs", "127.0.0.1");
    try (PostgresServer secure = PostgresServer.start();
        Follower other = new Follower(secure)) {
      Path client = certificate(folder, "client", other.user);
      other.asOwner("create table t (id int primary key)");
      secure.write("data/server.crt", Files.readString(ours));
      secure.write("data/server.key", Files.readString(folder.resolve("ours.key")));
      secure.write("data/clients.crt", Files.readString(client));
      secure.restart("ssl = on", "ssl_ca_file = 'clients.crt'");
      secure.restartWithAccessRules(
          "host all postgres 127.0.0.1/32 scram-sha-256",
          "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-full");
      String login = other.url() + "?sslcert=" + client + "&sslkey=" + folder.resolve("client.key");
      assertRefused(other.url() + "?sslmode=disable", "pg_hba.conf");
      assertRefused(login + "&sslmode=require&sslrootcert=" + theirs, "sslrootcert");
      assertRefused(login + "&sslmode=verify-ca&sslrootcert=" + folder.resolve("none"), "TLS");
      assertRefused(login + "&sslrootcert=system", "sslrootcert");
      assertRefused(
          login.replace("127.0.0.1", "localhost") + "&sslmode=verify-full&sslrootcert=" + ours,
          "TLS");

      Source source =
          other.sourceAt(
              login + "&sslmode=verify-full&channel_binding=require&connect_timeout=30",
              "debezium: {database.sslrootcert: '" + ours + "'}");
      ChangeStream log = other.open(source, establish(source));
      source.openSnapshot().close();
      other.asOwner("insert into t select generate_series(1, 20000)");

      assertThat(rows(drain(source, log))).hasSize(20000);
    }
  }

  private void assertRefused(String url, String hint) {
    assertThatThrownBy(follower.sourceAt(url)::inspect)
        .isInstanceOf(SetupException.class)
        .hasMessageContaining(hint)
        .hasMessageNotContaining(Follower.PASSWORD);
  }

  private static List<String> errorSql(Source source) {
    return source.inspect().findings().stream()
        .filter(finding -> finding.severity() == Severity.ERROR)
        .flatMap(finding -> finding.sql().stream())
        .toList();
  }

  private static Path certificate(Path folder, String name, String subject) throws Exception {
    String command =
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout %s.key -out %s.crt -subj /CN=%s"
            .formatted(name, name, subject);
    Process openssl =
        new ProcessBuilder(command.split(" "))
            .directory(folder.toFile())
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    assertThat(openssl.waitFor()).isZero();
    return folder.resolve(name + ".crt");
  }
}
