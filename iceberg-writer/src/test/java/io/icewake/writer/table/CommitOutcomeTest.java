package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.RowChange;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Commits whose reply is lost or misleading, and writers that have been superseded. */
class CommitOutcomeTest {
  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  static List<RuntimeException> misleadingReplies() {
    return List.of(
        new CommitStateUnknownException(new IOException("timed out")),
        new CommitFailedException("The retry met the first attempt"),
        new UncheckedIOException(new IOException("connection reset")));
  }

  @ParameterizedTest
  @MethodSource("misleadingReplies")
  void aCommitThatLandedCountsOnceWhateverTheReply(RuntimeException reply) {
    bench.reopen(SHAPE);
    for (int id = 1; id <= 3; id++) {
      bench.catalog.aroundNextCommit(
          commit -> {
            commit.run();
            throw reply;
          });
      bench.insert(0, "v" + id);
      bench.insert(id, "a");
      assertThat(bench.commit().snapshotId())
          .isEqualTo(bench.table().currentSnapshot().snapshotId());
    }
    bench.reopen();

    assertThat(bench.table().snapshots()).hasSize(3);
    assertThat(bench.rows())
        .containsExactlyInAnyOrder(values(0, "v3"), values(1, "a"), values(2, "a"), values(3, "a"));
  }

  @Test
  void aCommitThatLandsAfterItsWriterGaveUpKeepsItsFilesAndStopsTheNextWriter() {
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    List<Runnable> inFlight = new ArrayList<>();
    bench.catalog.aroundNextCommit(
        commit -> {
          inFlight.add(commit);
          throw new CommitStateUnknownException(new IOException("timed out"));
        });
    bench.update(1, "c");
    assertThatThrownBy(bench::commit).isInstanceOf(CommitStateUnknownException.class);
    assertThatThrownBy(() -> bench.update(1, "d")).isInstanceOf(IllegalStateException.class);

    bench.reopen(SHAPE);
    assertThat(bench.writer.stamp().orElseThrow().position()).isEqualTo("at 1");
    bench.update(1, "c");
    inFlight.get(0).run();
    assertThatThrownBy(bench::commit).isInstanceOf(StaleWriterException.class);

    assertThat(bench.reopen().stamp().orElseThrow().position()).isEqualTo("at 2");
    assertThat(bench.rows()).containsExactlyInAnyOrder(values(1, "c"), values(2, "b"));
  }

  @ParameterizedTest
  @EnumSource(DeleteStrategy.class)
  void deletesFollowRowsThatAnotherEngineMovesJustBeforeTheCommit(DeleteStrategy strategy) {
    bench.use(strategy, 2);
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    bench.update(1, "d");
    bench.catalog.aroundNextCommit(
        commit -> {
          new OtherEngine(bench).compact();
          commit.run();
        });
    bench.commit();
    bench.delete(3, null);
    bench.commit();

    assertThat(bench.rows()).containsExactlyInAnyOrder(values(1, "d"), values(2, "b"));
  }

  @Test
  void anOldOwnerCannotCommitOverANewOneEvenFromInsideItsCommit() {
    bench.start(SHAPE, row(1, "a"));
    bench.options = new WriterOptions("shop", 2, 2, DeleteStrategy.ADAPTIVE);
    bench.update(1, "old owner");
    bench.catalog.aroundNextCommit(
        commit -> {
          try (TableWriter successor = bench.open()) {
            successor.reshape(SHAPE);
            successor.apply(new RowChange.Update(null, row(1, "new owner")), 0);
            successor.commit("later", Map.of());
          }
          commit.run();
        });

    assertThatThrownBy(bench::commit)
        .isInstanceOf(StaleWriterException.class)
        .hasMessageContaining("newer owner");
    assertThat(bench.rows()).containsExactly(values(1, "new owner"));
  }

  @Test
  void closingAWriterDeletesWhatItSpilled() {
    bench.start(SHAPE, row(0, "a"));
    List<String> committed = bench.storedFiles();
    IntStream.range(0, 2000).forEach(id -> bench.insert(id, "b"));
    bench.writer.spill();
    assertThat(bench.storedFiles()).hasSizeGreaterThan(committed.size());
    assertThat(bench.rows()).containsExactly(values(0, "a"));

    bench.writer.close();
    assertThat(bench.storedFiles()).isEqualTo(committed);
  }
}
