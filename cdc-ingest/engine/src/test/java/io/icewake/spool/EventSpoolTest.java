package io.icewake.spool;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.testing.SampleRow;
import io.icewake.writer.Unchanged;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class EventSpoolTest {
  private record Place(long number) implements LogPosition {
    @Override
    public String text() {
      return Long.toString(number);
    }

    @Override
    public int compareTo(LogPosition other) {
      return Long.compare(number, ((Place) other).number);
    }
  }

  private final EventSpool spool = new EventSpool(text -> new Place(Long.parseLong(text)));

  private record Statement(String tableId, long timeMicros, String text)
      implements SchemaChangeEvent {}

  @AfterEach
  void close() {
    spool.close();
  }

  @Test
  void schemaChangesKeepTheirPlaceAndCanBeListedAhead() {
    LogPosition first = new Place(10);
    LogPosition second = new Place(20);
    LogEvent early = new Statement("t", 1, "early");
    try (EventSpool spool = new EventSpool(text -> new Place(Long.parseLong(text)))) {
      spool.add(early);
      spool.add(new LogEvent.Commit(first, 1));
      spool.add(new Statement("t", 2, "between"));
      spool.add(new LogEvent.Commit(second, 2));
      spool.add(new Statement("t", 3, "late"));

      assertThat(spool.schemaChanges(first, second))
          .containsExactly(new Statement("t", 2, "between"));
      assertThat(spool.take()).isEqualTo(early);
    }
  }

  @Test
  void eventsComeBackAsTheyWentInWhileMoreAreAdded() {
    long seed = 20260101;
    System.out.println("seed " + seed);
    Random random = new Random(seed);
    Deque<LogEvent> expected = new ArrayDeque<>();
    for (int i = 0; i < 3000; i++) {
      LogEvent event = randomEvent(random, i);
      spool.add(event);
      expected.add(event);
      while (!expected.isEmpty() && random.nextInt(5) < (i < 1500 ? 1 : 3)) {
        assertThat(text(spool.take())).isEqualTo(text(expected.remove()));
      }
      assertThat(spool.isEmpty()).isEqualTo(expected.isEmpty());
    }
  }

  @Test
  void onlyWholeTransactionsAtOrBeforeAPositionAreCounted() {
    for (long position : new long[] {10, 20, 30}) {
      spool.add(new LogEvent.Truncate("7", 0));
      spool.add(new LogEvent.Commit(new Place(position), 0));
    }
    spool.add(new LogEvent.Truncate("7", 0));

    assertThat(spool.countThrough(new Place(9))).isZero();
    assertThat(spool.countThrough(new Place(20))).isEqualTo(4);
    assertThat(spool.countThrough(new Place(29))).isEqualTo(4);
    assertThat(spool.countThrough(new Place(99))).isEqualTo(6);
  }

  @Test
  void aRestartKeepsOnlyTheLaterEventsWhetherOrNotTheyWereTaken() {
    for (long position : new long[] {10, 20, 30}) {
      spool.add(new LogEvent.Truncate("7", position));
      spool.add(new LogEvent.Commit(new Place(position), 0));
    }
    spool.take();
    assertThat(spool.restartAfter(new Place(9)).take()).isEqualTo(new LogEvent.Truncate("7", 10));
    assertThat(spool.restartAfter(new Place(10))).isSameAs(spool);
    assertThat(spool.take()).isEqualTo(new LogEvent.Truncate("7", 20));

    try (EventSpool rest = spool.restartAfter(new Place(20))) {
      assertThat(rest.countThrough(new Place(99))).isEqualTo(2);
      assertThat(rest.take()).isEqualTo(new LogEvent.Truncate("7", 30));
    }
  }

  private static LogEvent randomEvent(Random random, int number) {
    return switch (random.nextInt(8)) {
      case 0 -> new LogEvent.Commit(new Place(number), number);
      case 1 -> new LogEvent.Truncate("7", number);
      default ->
          new SampleRow(
              "7",
              number,
              new SampleRow.Version(number / 100),
              random.nextBoolean(),
              random.nextBoolean() ? null : new Object[] {"", null},
              new Object[] {
                "ü🧊".repeat(random.nextInt(100) == 0 ? 20_000 : random.nextInt(40)),
                Unchanged.VALUE,
                null
              });
    };
  }

  private static String text(LogEvent event) {
    return event instanceof SampleRow row
        ? Arrays.deepToString(
            new Object[] {
              row.tableId(),
              row.timeMicros(),
              row.schema(),
              row.isInsert(),
              row.before(),
              row.after()
            })
        : event.toString();
  }
}
