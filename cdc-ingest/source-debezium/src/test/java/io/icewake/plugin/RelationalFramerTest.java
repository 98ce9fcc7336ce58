package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Test;

class RelationalFramerTest extends FramerFixture {

  @Test
  void anInferredEndIsResumedAtItsLastChangeAndNotAtTheNextOne() {
    feed(false, marker("BEGIN", 1), change(1), change(2), marker("END", 3), marker("BEGIN", 3));

    assertThat(said).containsExactly("change", "change", "commit 2");
  }

  @Test
  void aHeartbeatInsideATransactionNeitherEndsItNorMovesTheOffset() {
    feed(true, marker("BEGIN", 1), beat(1, 0), change(2), beat(2, 0), marker("END", 3), beat(4, 0));

    assertThat(said).containsExactly("commit none", "change", "commit 3", "commit 4");
  }

  @Test
  void aChangeOutsideAnyTransactionIsOneByItself() {
    feed(true, change(1), change(2));

    assertThat(said).containsExactly("change", "commit 1", "change", "commit 2");
  }

  @Test
  void withNoMarksOnlyAnUnbrokenRunOfHeartbeatsShowsThatTheLogHasCaughtUp() {
    feed(true, beat(1, 100_000), beat(1, 110_000), change(2), beat(2, 120_000), beat(2, 190_000));
    feed(true, beat(2, 200_000), beat(2, 210_000), beat(2, 229_000));
    assertThat(reached).isZero();

    feed(true, beat(2, 200_000), beat(2, 210_000), beat(2, 235_000));
    assertThat(reached).isEqualTo(205_000_000);
  }

  @Test
  void noSilenceReachesAMarkAndAnInferredEndReachesNoneOfTheNextTransaction() {
    LogMarks marks = new LogMarks();
    long mark = marks.add(offset -> offset.get("at") instanceof Integer at && at >= 3);
    RelationalFramer framer = new RelationalFramer(false, marks);

    feed(framer, beat(1, 100_000), beat(1, 200_000), beat(1, 300_000), beat(1, 400_000));
    feed(framer, marker("BEGIN", 2), change(2), marker("END", 3), marker("BEGIN", 3));
    feed(framer, change(3), beat(3, 500_000));
    assertThat(reached).isLessThan(mark);

    feed(framer, marker("END", 3));
    assertThat(reached).isEqualTo(mark);
  }

  private void feed(boolean endsKnown, SourceRecord... records) {
    feed(new RelationalFramer(endsKnown, null), records);
  }

  private static SourceRecord marker(String status, int at) {
    return record(at, struct("TransactionMetadataValue", Map.of("status", status)));
  }

  private static SourceRecord beat(int at, long millis) {
    return record(at, struct("Heartbeat", Map.of("ts_ms", millis)));
  }

  private static SourceRecord change(int at) {
    return record(at, envelope());
  }

  private static SourceRecord record(int at, Struct value) {
    return new SourceRecord(Map.of(), Map.of("at", at), "", value.schema(), value);
  }
}
