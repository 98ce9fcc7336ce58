package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.retention.RetentionSchedule;
import java.time.Duration;
import java.util.List;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class OtherEnginesTest {
  private final TableFixture bench = new TableFixture();
  private final OtherEngine engine = new OtherEngine(bench);

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void changesHitTheRightRowsAfterAForeignRewriteAndExpiry(boolean stopped) {
    start();
    engine.compact();
    engine.expire();
    if (stopped) {
      bench.reopen(SHAPE);
    }
    bench.delete(3, null);
    bench.commit();
    assertThat(bench.rows()).containsExactlyInAnyOrder(values(1, "new"), values(2, "b"));
  }

  @Test
  void aJobGivesWayToAForeignRewriteThatLandsJustBeforeIt() {
    start();
    MaintenanceJob job = bench.writer.planMaintenance(bench.limits, true).orElseThrow();
    job.run(() -> {});
    bench.delete(2, null);
    bench.writer.spill();
    bench.catalog.aroundNextCommit(
        commit -> {
          engine.compact();
          commit.run();
        });
    bench.writer.finishMaintenance(job);
    bench.commit();
    assertThat(bench.rows()).containsExactlyInAnyOrder(values(1, "new"), values(3, "c"));
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(bench.namedFiles());
  }

  @Test
  void aJobLandsThoughAnotherEngineChangedAPropertyJustBeforeIt() {
    start();
    bench.catalog.aroundNextCommit(
        commit -> {
          bench.table().updateProperties().set("owner", "sales").commit();
          commit.run();
        });
    bench.maintain(true);
    assertThat(bench.table().properties()).containsEntry("owner", "sales");
    assertThat(bench.rows()).containsExactly(values(1, "new"), values(2, "b"), values(3, "c"));
  }

  @Test
  void theDeadDeleteFilesOfAForeignRewriteGoFromAnIdleTable() {
    start();
    engine.compact();
    assertThat(bench.table().currentSnapshot().summary()).containsEntry("total-delete-files", "1");
    bench.writer.refresh();
    bench.maintain(false);
    assertThat(bench.table().currentSnapshot().summary()).containsEntry("total-delete-files", "0");
    assertThat(bench.rows()).hasSize(3);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3})
  void aForeignRewriteCannotLandOverEqualityDeletesThatBecamePositionsMeanwhile(int format) {
    bench.use(DeleteStrategy.MIXED, format);
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    Runnable rewrite = engine.beginCompaction();
    bench.delete(1, null);
    bench.commit();
    bench.maintain(false);
    assertThatThrownBy(rewrite::run).isInstanceOf(ValidationException.class);
    assertThat(bench.rows()).containsExactly(values(2, "b"));
  }

  @ParameterizedTest
  @CsvSource({"2,false", "3,true"})
  void aForeignRewriteThatLosesAnEqualityDeleteIsRolledBack(int format, boolean stopped) {
    loseAnEqualityDelete(format);
    engine.compact();
    if (stopped) {
      bench.reopen(SHAPE);
    }

    bench.writer.refresh();

    assertThat(bench.rows()).containsExactly(values(3, "c"));
    bench.update(3, "later");
    bench.commit();
    bench.maintain(true);
    bench.clock.advance(Duration.ofDays(1));
    bench.maintain(true);
    bench.clock.advance(RetentionSchedule.LONGEST_FILE_WAIT);
    bench.maintain(true);
    assertThat(bench.rows()).containsExactly(values(3, "later"));
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(bench.namedFiles());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aForeignRewriteThatLosesAnEqualityDeleteStopsTheTableOnceItsParentHasExpired(
      boolean itselfToo) {
    loseAnEqualityDelete(2);
    if (itselfToo) {
      bench.table().rewriteManifests().clusterBy(file -> 0).commit();
    }
    engine.expire();

    assertThatThrownBy(bench.writer::refresh)
        .isInstanceOf(TableStateException.class)
        .hasMessageContainingAll("dropped deletes", "resync public.items");
  }

  @ParameterizedTest
  @CsvSource({"SOFT_DELETE,2,false", "SOFT_DELETE,0,true", "HISTORY,2,true"})
  void aForeignMergeThatLeavesFewerRowsDoesNotPassForADelete(
      TableMode mode, int deletedId, boolean stopped) {
    bench.mode = mode;
    start();
    engine.merge(row -> row.getField("id").equals(deletedId), row -> row.setField("v", "foreign"));
    engine.compact();

    assertThatThrownBy(() -> (stopped ? bench.reopen() : bench.writer).refresh())
        .isInstanceOf(TableStateException.class)
        .hasMessageContainingAll("written by another engine (overwrite", "resync public.items");
    bench.start(SHAPE, row(1, "a"));
    bench.writer.refresh();
    assertThat(bench.rows(List.of("id", "v"))).contains(values(1, "a"));
  }

  @Test
  void aRollbackStopsTheTableBeforeAJobCanLand() {
    start();
    MaintenanceJob job = bench.writer.planMaintenance(bench.limits, true).orElseThrow();
    job.run(() -> {});
    bench.table().manageSnapshots().rollbackTo(bench.table().currentSnapshot().parentId()).commit();
    assertThatThrownBy(() -> bench.writer.finishMaintenance(job))
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("rolled back");
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(bench.namedFiles());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aForeignAppendStopsTheTableEvenOnceItHasExpiredAndACopyMendsIt(boolean expired) {
    start();
    engine.appendCopyOfFirstRow();
    if (expired) {
      engine.compact();
      engine.expire();
    }
    assertThatThrownBy(() -> bench.maintain(true))
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("written by another engine");
    bench.start(SHAPE, row(1, "a"));
    assertThat(bench.rows()).containsExactly(values(1, "a"));
  }

  @ParameterizedTest
  @EnumSource(TableMode.class)
  void aForeignDeleteStopsAMirrorAndIsKeptInTheOtherModes(TableMode mode) {
    bench.mode = mode;
    start();
    MaintenanceJob job = bench.writer.planMaintenance(bench.limits, true).orElseThrow();
    job.run(() -> {});
    engine.delete(row -> row.getField("id").equals(2));
    if (mode == TableMode.MIRROR) {
      assertThatThrownBy(() -> bench.writer.finishMaintenance(job))
          .isInstanceOf(TableStateException.class);
      return;
    }
    bench.writer.finishMaintenance(job);
    bench.update(3, "later");
    bench.commit();
    bench.maintain(true);
    assertThat(bench.rows(List.of("id", "v")))
        .contains(values(1, "new"), values(3, "later"))
        .doesNotContain(values(2, "b"))
        .hasSize(mode == TableMode.HISTORY ? 4 : 2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTableThatIsUpgradedDuringAJobCarriesOnWithVectors(boolean commitsFirst) {
    start();
    MaintenanceJob job = bench.writer.planMaintenance(bench.limits, true).orElseThrow();
    job.run(() -> {});
    bench.table().updateProperties().set(TableProperties.FORMAT_VERSION, "3").commit();
    bench.delete(2, null);
    if (commitsFirst) {
      bench.commit();
    }
    bench.writer.finishMaintenance(job);
    bench.commit();
    assertThat(bench.tasks().stream().flatMap(task -> task.deletes().stream()))
        .singleElement()
        .matches(file -> file.format() == FileFormat.PUFFIN);
    bench.maintain(true);
    assertThat(bench.rows()).containsExactly(values(1, "new"), values(3, "c"));
  }

  @Test
  void aForeignExpiryOfOneVectorSparesThoseWrittenWithIt() {
    bench.use(DeleteStrategy.POSITION, 3);
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    bench.insert(4, "d");
    bench.insert(5, "e");
    bench.commit();
    bench.delete(1, null);
    bench.delete(4, null);
    bench.commit();
    bench.delete(2, null);
    bench.commit();
    bench.insert(6, "f");
    bench.commit();
    engine.expire();
    assertThat(bench.rows())
        .containsExactlyInAnyOrder(values(3, "c"), values(5, "e"), values(6, "f"));
  }

  @Test
  void anInterruptedExpiryIsFinishedAfterAnotherEngineHasExpiredWhatItKept() {
    start();
    bench.maintain(true);
    bench.clock.advance(Duration.ofHours(1));
    bench.maintain(false);
    bench.clock.advance(RetentionSchedule.LONGEST_FILE_WAIT);
    bench.writer.planMaintenance(bench.limits, false).orElseThrow().abandon();
    assertThat(bench.table().snapshots()).hasSize(1);
    bench.insert(4, "d");
    bench.commit();
    engine.expire();
    bench.reopen(SHAPE);
    bench.maintain(false);
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(bench.namedFiles());
    assertThat(bench.rows()).hasSize(4);
  }

  private void loseAnEqualityDelete(int format) {
    bench.use(DeleteStrategy.MIXED, format);
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    Runnable rewrite = engine.beginCompaction();
    for (int id = 1; id <= 2; id++) {
      bench.delete(id, null);
      bench.commit();
    }
    rewrite.run();
    assertThat(bench.rows()).as("Iceberg has brought a row back").hasSizeGreaterThan(1);
  }

  private void start() {
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    bench.update(1, "new");
    bench.commit();
  }
}
