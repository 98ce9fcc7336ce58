package io.icewake.audit;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.TableName;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TurnOrderTest {
  private final TurnOrder order = new TurnOrder();

  @Test
  void aTableThatIsAlwaysTheMostOverdueStarvesNoOther() {
    assertThat(turns(due("small", 9, false), due("huge", 1, false), due("other", 5, false)))
        .containsExactly("huge", "other", "small", "huge");
  }

  @Test
  void aTableThatAUserWaitsForHasEveryTurn() {
    assertThat(turns(due("huge", 1, false), due("asked", 5, true))).containsOnly("asked");
  }

  private List<String> turns(TurnOrder.Due... tables) {
    return Stream.generate(() -> order.next(List.of(tables)).orElseThrow().table())
        .limit(4)
        .toList();
  }

  private static TurnOrder.Due due(String table, long second, boolean urgent) {
    return new TurnOrder.Due(new TableName("public", table), Instant.ofEpochSecond(second), urgent);
  }
}
