package io.icewake.writer.table;

import static io.icewake.writer.feed.Point.Edge.LATEST;
import static io.icewake.writer.feed.Point.Edge.OLDEST;
import static io.icewake.writer.feed.Point.Edge.START;
import static io.icewake.writer.table.TableFixture.ID;
import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.VALUE;
import static io.icewake.writer.table.TableFixture.keyed;
import static io.icewake.writer.table.TableFixture.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.feed.Point;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FeedTest {
  private final TableFixture bench = new TableFixture();
  private final OtherEngine engine = new OtherEngine(bench);

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @CsvSource({"MIXED,2", "MIXED,3", "ADAPTIVE,2", "POSITION,3"})
  void aCommitGivesEachKeyOnceAndOpensOnlyTheFilesThatItTouched(
      DeleteStrategy deletes, int format) {
    bench.use(deletes, format);
    bench.start(SHAPE, row(100, "cold"), row(101, "cold"));
    String cold = bench.tasks().get(0).file().location();
    IntStream.rangeClosed(1, 4).forEach(id -> bench.insert(id, "a"));
    bench.commit();
    bench.delete(4, null);
    Point from = commit();
    bench.insert(5, "brief");
    bench.update(1, "first");
    bench.writer.spill();
    bench.delete(5, null);
    bench.update(1, "b");
    bench.update(2, "a");
    bench.delete(3, null);
    bench.insert(4, "back");
    bench.commit();
    bench.catalog.reads.clear();

    assertThat(commits(from))
        .containsExactly("UPDATE [1, a] [1, b]", "DELETE [3, a] null", "INSERT null [4, back]");
    assertThat(bench.catalog.reads).doesNotContain(cold);
  }

  @Test
  void compactionGivesNoChangeAndIsNotRead() {
    bench.start(SHAPE, row(1, "a"), row(2, "a"));
    bench.update(1, "b");
    Point from = commit();
    bench.maintain(true);
    engine.compact();
    bench.catalog.reads.clear();

    assertThat(feed().commits(from, LATEST)).hasSize(2);
    assertThat(commits(from)).isEmpty();
    assertThat(net(from)).isEmpty();
    assertThat(bench.catalog.reads).noneMatch(file -> file.endsWith(".parquet"));
  }

  @Test
  void aNewCopyGivesOnlyWhatDiffersAndATruncateEveryRow() {
    Column tags = new Column(3, "tags", Types.MapType.ofOptional(1, 2, VALUE.type(), ID.type()));
    TableShape shape = keyed(ID, new Column(2, "x", Types.DoubleType.get()), tags);
    Map<String, Integer> backwards = new LinkedHashMap<>(Map.of("b", 2));
    Map<String, Integer> forwards = new LinkedHashMap<>(Map.of("a", 1));
    backwards.putAll(forwards);
    forwards.putAll(backwards);
    bench.start(shape, row(1, Double.NaN, forwards), row(2, 0.0, null), row(3, 1.0, null));
    Point from = head();
    bench.load(shape, row(2, -0.0, null), row(1, Double.NaN, backwards));
    Point copied = commit();
    assertThat(commits(from))
        .containsExactly("UPDATE [2, 0.0, null] [2, -0.0, null]", "DELETE [3, 1.0, null] null");

    bench.writer.apply(new RowChange.Truncate(), 0);
    bench.commit();
    assertThat(commits(copied)).hasSize(2).allMatch(change -> change.startsWith("DELETE"));
  }

  @Test
  void rowsWithNoKeyAreCountedAndLeaveBeforeOthersEnter() {
    TableShape shape = new TableShape(List.of(VALUE), List.of());
    bench.start(shape, row("m"), row("m"), row("m"), row("z"));
    Point from = head();
    bench.load(shape, row("a"), row("a"), row("m"));
    bench.commit();

    assertThat(commits(from))
        .containsExactly(
            "DELETE [m] null",
            "DELETE [m] null",
            "DELETE [z] null",
            "INSERT null [a]",
            "INSERT null [a]");
  }

  @Test
  void aKeyThatIcebergCannotNameStillMakesUpdates() {
    bench.start(keyed(new Column(1, "x", Types.FloatType.get()), VALUE), row(0.5f, "a"));
    Point from = head();
    bench.update(0.5f, "b");
    bench.commit();

    assertThat(commits(from)).containsExactly("UPDATE [0.5, a] [0.5, b]");
  }

  @Test
  void aHistoryComesInTheOrderOfItsEventsWhateverItsPartitions() {
    bench.mode = TableMode.HISTORY;
    bench.partitionBy = List.of("v");
    bench.start(SHAPE);
    bench.insert(2, "x");
    bench.insert(1, "y");
    bench.update(2, "x");
    bench.commit();

    assertThat(commits(START))
        .containsExactly(
            "INSERT null [2, x, insert, 0, 1]",
            "INSERT null [1, y, insert, 0, 2]",
            "INSERT null [2, x, update, 0, 3]");
  }

  @Test
  void aSoftDeleteIsAnUpdateAndAnotherEnginesPurgeADelete() {
    bench.mode = TableMode.SOFT_DELETE;
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    Point from = head();
    bench.delete(1, null);
    bench.commit();
    engine.delete(row -> row.getField("_deleted").equals(true));

    assertThat(commits(from))
        .containsExactly("UPDATE [1, a, false] [1, a, true]", "DELETE [1, a, true] null");
  }

  @Test
  void aDeleteStillNamesItsRowWhenTheKeyHasChangedItsTypeOrGone() {
    bench.partitionBy = List.of("id");
    bench.start(SHAPE, row(1, "a"));
    Point from = head();
    bench.load(keyed(new Column(1, "id", VALUE.type()), VALUE), row("1", "a"));
    Point retyped = commit();
    ChangeSet set = feed().commits(from, LATEST).get(0);
    assertThat(lines(List.of(set))).containsExactly("DELETE [1, a] null", "INSERT null [1, a]");
    assertThat(set.beforeSchema().findType("id")).isEqualTo(ID.type());
    assertThat(set.schema().findType("id")).isEqualTo(VALUE.type());

    bench.load(keyed(VALUE), row("b"));
    bench.commit();
    assertThat(commits(retyped)).containsExactly("DELETE [a, 1] null", "INSERT null [b]");
    assertThat(net(from)).containsExactly("DELETE [a, 1] null", "INSERT null [b]");
  }

  @Test
  void aColumnThatIsEmptiedByAChangeOfTypeIsAChange() {
    bench.start(SHAPE, row(1, "a"), row(2, null));
    Point from = head();
    bench.load(keyed(ID, new Column(2, "v", ID.type())), row(1, null), row(2, null));
    bench.commit();

    assertThat(commits(from)).containsExactly("UPDATE [1, a] [1, null]");
  }

  @Test
  void theLatestPointHasThePresentColumnsAndASnapshotItsOwn() {
    bench.start(SHAPE, row(1, "a"));
    bench.writer.reshape(keyed(ID, new Column(2, "renamed", VALUE.type())));
    bench.commit();

    assertThat(feed().all(LATEST).orElseThrow().schema().findField("renamed")).isNotNull();
    assertThat(feed().all(head()).orElseThrow().schema().findField("v")).isNotNull();
    assertThat(lines(feed().all(LATEST).stream().toList())).containsExactly("READ null [1, a]");
  }

  @Test
  void anotherEnginesEqualityDeleteMatchesNullsInItsOwnPartitionOnly() {
    bench.partitionBy = List.of("truncate(10, id)");
    bench.start(SHAPE, row(1, null), row(2, "b"));
    bench.insert(11, null);
    Point from = commit();
    engine.deleteEqual("v", null);
    engine.deleteEqual("v", null);

    assertThat(commits(from)).containsExactly("DELETE [1, null] null");
  }

  @Test
  void anotherEnginesDeleteFileMayCoverSeveralDataFiles() {
    bench.start(SHAPE, row(1, "a"), row(2, "a"));
    bench.insert(3, "b");
    bench.insert(4, "b");
    Point from = commit();
    engine.deleteInEveryFile(1);

    assertThat(commits(from)).containsExactly("DELETE [2, a] null", "DELETE [4, b] null");
  }

  @Test
  void aRewriteThatBringsDeletedRowsBackIsNotPassedOver() {
    bench.use(DeleteStrategy.MIXED, 2);
    bench.start(SHAPE, row(1, "a"), row(2, "a"));
    Runnable rewrite = engine.beginCompaction();
    bench.delete(1, null);
    bench.commit();
    bench.delete(2, null);
    Point from = commit();
    rewrite.run();

    assertThat(bench.rows()).as("Iceberg has brought a row back").hasSize(1);
    assertThat(commits(from)).containsExactly("INSERT null [1, a]");
  }

  @Test
  void anExpiredRangeIsRefusedWithTheOldestPointThoughATagStillGivesItsNetDifference() {
    bench.start(SHAPE, row(1, "a"), row(2, "a"));
    Snapshot first = bench.table().currentSnapshot();
    bench.table().manageSnapshots().createTag("then", first.snapshotId()).commit();
    bench.update(1, "b");
    Point gone = commit();
    bench.maintain(true);
    bench.update(1, "c");
    Point.Id oldest = commit();
    List<ChangeSet> planned = feed().commits(gone, LATEST);
    engine.expire();

    Point tag = new Point.Tag("then");
    Point time = new Point.Time(Instant.ofEpochMilli(first.timestampMillis()));
    String available = "oldest point still available is snapshot " + oldest.snapshotId();
    for (Point from : List.of(START, tag, gone, time)) {
      assertThatThrownBy(() -> commits(from)).hasMessageContaining(available);
    }
    assertThatThrownBy(() -> lines(planned)).hasMessageContaining(available);
    assertThat(commits(OLDEST)).isEmpty();
    assertThat(net(tag)).containsExactly("UPDATE [1, a] [1, c]");
  }

  @Test
  void aRollbackIsRefusedCommitByCommitAndUndoneByANetDifference() {
    bench.start(SHAPE, row(1, "a"));
    Point.Id first = head();
    bench.writer.reshape(keyed(new Column(1, "id", Types.LongType.get()), VALUE));
    bench.insert(2L, "undone");
    Point undone = commit();
    assertThatThrownBy(() -> feed().net(undone, first)).hasMessageContaining("before it begins");
    bench.table().manageSnapshots().rollbackTo(first.snapshotId()).commit();

    assertThatThrownBy(() -> commits(undone)).hasMessageContaining("rolled back");
    assertThat(net(undone)).containsExactly("DELETE [2, undone] null");
  }

  @Test
  void aTimeIsTheSnapshotThatWasTheHeadThen() {
    bench.start(SHAPE, row(1, "a"));
    Snapshot head = bench.table().currentSnapshot();
    Instant time = Instant.ofEpochMilli(head.timestampMillis());

    assertThat(feed().find(new Point.Time(time))).contains(head);
    assertThat(feed().find(new Point.Time(time.minusNanos(1)))).isEmpty();
  }

  @Test
  void aLongRangeOfCommitsAndCompactionsHasOneNetDifference() {
    bench.start(SHAPE, row(1, "0"), row(2, "still"));
    Point from = head();
    for (int round = 1; round <= 10; round++) {
      bench.update(1, "" + round);
      bench.commit();
      bench.maintain(true);
    }

    assertThat(net(from)).containsExactly("UPDATE [1, 0] [1, 10]");
  }

  static List<String> lines(List<ChangeSet> sets) {
    List<String> lines = new ArrayList<>();
    sets.forEach(
        set -> set.forEach(it -> lines.add(it.op() + " " + it.before() + " " + it.after())));
    return lines;
  }

  private List<String> commits(Point from) {
    return lines(feed().commits(from, LATEST));
  }

  private List<String> net(Point from) {
    return lines(feed().net(from, LATEST).stream().toList());
  }

  private ChangeFeed feed() {
    return new ChangeFeed(bench.table(), 1 << 20);
  }

  private Point.Id commit() {
    return new Point.Id(bench.commit().snapshotId());
  }

  private Point.Id head() {
    return new Point.Id(bench.table().currentSnapshot().snapshotId());
  }
}
