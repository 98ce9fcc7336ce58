package io.icewake.writer.table;

import static io.icewake.index.DeleteStrategy.ADAPTIVE;
import static io.icewake.index.DeleteStrategy.MIXED;
import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.Unchanged;
import io.icewake.writer.WriterStats;
import io.icewake.writer.files.PositionDeleteReader;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.io.DeleteSchemaUtil;
import org.apache.iceberg.util.ContentFileUtil;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The choice of delete, down to the files' contents. */
class DeletesTest {
  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3})
  void mixedDeletesByPositionWithinACommitAndByEqualityAcrossCommits(int format) {
    playTwoCommits(MIXED, format);

    assertThat(positions(file(0))).containsExactly(0);
    assertThat(equalityDeletes(file(0)))
        .singleElement()
        .satisfies(
            keys ->
                assertThat(bench.contents(keys, bench.table().schema().select("id")))
                    .containsExactly(values(1), values(2)));
    assertThat(bench.writer.stats().equalityDeletes()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({"ADAPTIVE,2", "ADAPTIVE,3", "POSITION,2", "POSITION,3"})
  void theOtherStrategiesDeleteByPositionAndDropTheFileThatIsLeftEmpty(
      DeleteStrategy strategy, int format) {
    playTwoCommits(strategy, format);

    assertThat(bench.tasks())
        .singleElement()
        .satisfies(task -> assertThat(task.deletes()).isEmpty());
    assertThat(bench.writer.stats())
        .returns(1L, WriterStats::rows)
        .returns(1L, WriterStats::dataFiles)
        .returns(0L, WriterStats::deleteFiles)
        .returns(6L, WriterStats::changes)
        .returns(3L, WriterStats::positionDeletes)
        .returns(0L, WriterStats::equalityDeletes)
        .returns(3L, WriterStats::deletesAvoided)
        .returns(3L, WriterStats::indexHits)
        .returns(0L, WriterStats::indexMisses);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3})
  void aDataFileKeepsOneDeleteFileAcrossCommitsAndRestarts(int format) {
    bench.use(ADAPTIVE, format);
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"), row(4, "d"));
    bench.delete(3, null);
    bench.commit();
    bench.reopen(SHAPE);
    bench.delete(1, null);
    bench.commit();

    assertThat(file(0).deletes())
        .singleElement()
        .matches(file -> ContentFileUtil.isDV(file) == (format == 3));
    assertThat(positions(file(0))).containsExactly(0, 2);
    assertThat(bench.writer.stats().deleteFiles()).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"zstd", "gzip", "snappy", "uncompressed"})
  void aPositionDeleteFileOfSeveralPagesNamesItsDataFileInEachRow(String codec) {
    bench.properties = Map.of("write.parquet.compression-codec", codec);
    int deleted = codec.equals("zstd") ? 33_000 : 10;
    bench.start(
        SHAPE,
        IntStream.rangeClosed(0, deleted).mapToObj(id -> row(id, "a")).toArray(Object[][]::new));
    IntStream.rangeClosed(1, deleted).forEach(id -> bench.delete(id, null));
    bench.commit();

    String data = file(0).file().location();
    DeleteFile deletes = file(0).deletes().get(0);
    assertThat(deletes.fileSizeInBytes())
        .isEqualTo(bench.catalog.io.newInputFile(deletes.location()).getLength());
    assertThat(bench.contents(deletes, DeleteSchemaUtil.pathPosSchema()))
        .isEqualTo(LongStream.rangeClosed(1, deleted).mapToObj(at -> values(data, at)).toList());
    assertThat(bench.rows()).containsExactly(values(0, "a"));
  }

  @Test
  void aKeyThatChangesOftenWithinTheBufferCostsOneRowAndOneDelete() {
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    IntStream.range(0, 100).forEach(round -> bench.update(1, "v" + round));
    bench.commit();

    assertThat(contents(file(1))).containsExactly(values(1, "v99"));
    assertThat(bench.writer.stats().positionDeletes()).isEqualTo(1);
    assertThat(bench.writer.stats().deletesAvoided()).isEqualTo(99);
  }

  @ParameterizedTest
  @EnumSource(names = {"ADAPTIVE", "POSITION"})
  void aRowThatOnlyAnEqualityDeleteHidesStaysGoneUnderAnotherStrategy(DeleteStrategy next) {
    bench.use(MIXED, 2);
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    bench.update(1, "d");
    bench.delete(2, null);
    bench.commit();
    bench.use(next, 3);
    bench.reopen(SHAPE);
    bench.update(1, Unchanged.VALUE);
    bench.insert(2, "e");
    bench.commit();

    assertThat(bench.rows())
        .containsExactlyInAnyOrder(values(1, "d"), values(2, "e"), values(3, "c"));
    assertThat(bench.writer.stats().equalityDeletes()).isZero();
  }

  /** With a buffer of one row. */
  private void playTwoCommits(DeleteStrategy strategy, int format) {
    bench.use(strategy, format);
    bench.reopen(SHAPE);
    spillAfterEach(
        () -> bench.insert(1, "a"),
        () -> bench.insert(2, "b"),
        () -> bench.delete(1, null),
        () -> bench.insert(1, "c"));
    bench.commit();
    assertThat(bench.tasks()).hasSize(1);
    assertThat(contents(file(0))).containsExactly(values(1, "a"), values(2, "b"), values(1, "c"));
    assertThat(positions(file(0))).containsExactly(0);
    assertThat(equalityDeletes(file(0))).isEmpty();

    spillAfterEach(() -> bench.update(2, "d"), () -> bench.delete(1, null));
    bench.commit();
    assertThat(contents(file(bench.tasks().size() - 1))).containsExactly(values(2, "d"));
    assertThat(bench.rows()).containsExactly(values(2, "d"));
  }

  private void spillAfterEach(Runnable... changes) {
    for (Runnable change : changes) {
      change.run();
      bench.writer.spill();
    }
  }

  /** The oldest is 0. */
  private FileScanTask file(int age) {
    return bench.tasks().stream()
        .sorted(Comparator.comparing(task -> task.file().dataSequenceNumber()))
        .toList()
        .get(age);
  }

  private List<List<Object>> contents(FileScanTask task) {
    return bench.contents(task.file(), bench.table().schema());
  }

  private int[] positions(FileScanTask task) {
    List<DeleteFile> files =
        task.deletes().stream()
            .filter(file -> file.content() == FileContent.POSITION_DELETES)
            .toList();
    return PositionDeleteReader.read(bench.catalog.io, task.file().location(), files).toArray();
  }

  private static List<DeleteFile> equalityDeletes(FileScanTask task) {
    return task.deletes().stream()
        .filter(file -> file.content() == FileContent.EQUALITY_DELETES)
        .toList();
  }
}
