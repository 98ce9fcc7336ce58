package io.icewake.postgres.snapshot;

import static io.icewake.postgres.snapshot.TestTables.T;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.SourceSnapshot;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import io.icewake.testing.SharedServer;
import io.icewake.text.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
class ScanBookmarkIT {
  private final PostgresServer server;

  ScanBookmarkIT(PostgresServer server) {
    this.server = server;
  }

  /** An integer key is read in ranges of keys, and any other in ranges of pages. */
  @ParameterizedTest
  @ValueSource(strings = {"int", "text"})
  void vouchesForExactlyTheChunksWhoseRowsAreTheSame(String keyType) {
    Database database = server.newDatabase();
    database.execute(
        "create table t (id %s primary key, v text) with (fillfactor = 90)".formatted(keyType),
        "insert into t select n, repeat('x', 200) from generate_series(1, 30000) n");
    List<String> changes =
        List.of(
            "select 1",
            "update t set v = 'changed' where id = '5'",
            "delete from t where id = '15000'",
            "delete from t where id = '7'; insert into t values ('-7', 'same count')",
            "select * from t where id = '9' for update",
            "vacuum freeze t",
            "savepoint s; update t set v = 'undone'; rollback to s");
    try (TestTables tables = new TestTables(database)) {
      List<List<List<Object>>> before;
      String bookmark;
      try (SourceSnapshot snapshot = tables.openView()) {
        SourceSnapshot.Scan scan = snapshot.scan(T);
        before = rows(scan);
        bookmark = scan.resumeToken().orElseThrow();
      }
      Set<Boolean> seen = new HashSet<>();
      for (String change : changes) {
        database.execute(change.startsWith("savepoint") ? "begin; " + change + "; commit" : change);
        try (SourceSnapshot snapshot = tables.openView()) {
          SourceSnapshot.Scan scan = snapshot.scan(T);
          assertThat(scan.resume(bookmark)).isTrue();
          List<List<List<Object>>> now = rows(scan);
          assertThat(now).hasSize(TestTables.THREADS);
          for (int i = 0; i < now.size(); i++) {
            boolean same = Set.copyOf(now.get(i)).equals(Set.copyOf(before.get(i)));
            assertThat(scan.chunks().get(i).isUnchanged(before.get(i).size()))
                .as("chunk %d after %s", i, change)
                .isEqualTo(same);
            seen.add(same);
          }
          before = now;
          bookmark = scan.resumeToken().orElseThrow();
        }
      }
      assertThat(seen).containsExactlyInAnyOrder(true, false);
    }
  }

  @Test
  void aBookmarkFromTheFutureIsRefused() {
    Database database = server.newDatabase();
    database.execute("create table t (id int primary key)");
    try (TestTables tables = new TestTables(database);
        SourceSnapshot snapshot = tables.openView()) {
      SourceSnapshot.Scan scan = snapshot.scan(T);
      ScanBookmark now = Json.read(scan.resumeToken().orElseThrow(), ScanBookmark.class, "it");
      long later = now.next() + 1000;
      assertThat(scan.resume(Json.write(new ScanBookmark(later, later, now.chunks())))).isFalse();
    }
  }

  private static List<List<List<Object>>> rows(SourceSnapshot.Scan scan) {
    List<List<List<Object>>> chunks = new ArrayList<>();
    for (SourceSnapshot.Chunk chunk : scan.chunks()) {
      List<List<Object>> rows = new ArrayList<>();
      chunk.read(row -> rows.add(Arrays.asList(row)));
      chunks.add(rows);
    }
    return chunks;
  }
}
