package io.icewake.plugin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Test;

class MongoFramerTest extends FramerFixture {
  private static final long NO_TRANSACTION = 0;

  private final MongoFramer boundaries = new MongoFramer();

  @Test
  void oneChangeOfABatchDoesNotReachTheTimeThatAllOfThemShare() {
    feed(boundaries, change(5, NO_TRANSACTION));
    assertThat(reached).isLessThan(MongoDialect.time(5, 1));

    feed(boundaries, change(5, NO_TRANSACTION), idle(5));
    assertThat(reached).isEqualTo(MongoDialect.time(5, 1));
  }

  @Test
  void changesThatTheConnectorFiltersOutEndATransactionAndMoveTheLogOn() {
    feed(boundaries, change(5, 1), filtered(6, NO_TRANSACTION));

    assertThat(said).containsExactly("change", "commit 5", "commit 6");
    assertThat(reached).isGreaterThan(MongoDialect.time(5, 1));
  }

  @Test
  void aFilteredChangeWithinATransactionDoesNotSplitIt() {
    feed(boundaries, change(5, 1), filtered(5, 1), change(5, 1), change(6, 2), idle(7));

    assertThat(said).containsExactly("change", "change", "commit 5", "change", "commit 7");
  }

  private static SourceRecord change(int at, long transaction) {
    return record(at, at, transaction, envelope());
  }

  private static SourceRecord filtered(int at, long transaction) {
    return record(at, at, transaction, struct("Heartbeat", Map.of()));
  }

  private static SourceRecord idle(int at) {
    return record(at, -1, NO_TRANSACTION, struct("Heartbeat", Map.of()));
  }

  private static SourceRecord record(int at, int seconds, long transaction, Struct value) {
    byte[] token = "_data\0size82%016X".formatted(MongoDialect.time(at, 1)).getBytes(ISO_8859_1);
    Map<String, Object> offset = new HashMap<>(Map.of("at", at, "sec", seconds, "ord", 1));
    offset.put("resume_token", Base64.getEncoder().encodeToString(token));
    if (transaction != NO_TRANSACTION) {
      offset.putAll(Map.of("lsid", "session", "txnNumber", transaction));
    }
    return new SourceRecord(Map.of(), offset, "", value.schema(), value);
  }
}
