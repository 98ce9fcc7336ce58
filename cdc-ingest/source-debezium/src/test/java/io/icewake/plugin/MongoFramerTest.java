package io.icewake.plugin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.SettingsFile;
import io.icewake.failure.LogGapException;
import io.icewake.source.SchemaChangeEvent;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MongoFramerTest extends FramerFixture {
  private static final long NO_TRANSACTION = 0;

  private final FakeMongoServer server = new FakeMongoServer();
  private final List<Map<String, ?>> offsets = new ArrayList<>();
  private MongoSettings mongo;
  private MongoFramer boundaries;

  @BeforeEach
  void openAtThePresent(@TempDir Path folder) throws IOException {
    String file = "{name: shop, source: {plugin: plugin}, target: {warehouse: lake}}";
    Path written = Files.writeString(folder.resolve("icewake.yaml"), file);
    mongo = new MongoSettings(SettingsFile.read(written, Map.of(), 1L << 32));
    boundaries = resume(Map.of());
  }

  @Override
  public void signal(SchemaChangeEvent event) {
    said.add(event.getClass().getSimpleName());
  }

  @Override
  public void resumeAfter(SourceRecord record) {
    offsets.add(record.sourceOffset());
    super.resumeAfter(record);
  }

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

  @Test
  void aNameThatIsTakenEndsATransactionOfItsOwnWhereverAReplayStarts() {
    server.log(6, "drop");
    server.log(7, "create");
    server.log(9, "rename");
    feed(boundaries, idle(4), change(5, 1), change(8, NO_TRANSACTION), idle(9));
    assertThat(String.join(", ", said))
        .isEqualTo(
            "commit 4, change, commit 5, commit 5, rewrite, commit 5, change, commit 8, rewrite, commit 8, commit 9");

    said.clear();
    // The offset after the create still has the token of the change before it.
    feed(resume(offsets.get(3)), change(8, NO_TRANSACTION), idle(20));
    assertThat(said).containsExactly("change", "commit 8", "rewrite", "commit 8", "commit 20");
  }

  @Test
  void oneReadServesAllUpdatesUntilADocumentChangesAgain() {
    SourceRecord[] updates = {
      update(5, "1"), update(6, "2"), update(7, "3"), update(7, "1.0"), update(8, "4")
    };
    feed(boundaries, updates);
    assertThat(said).isEmpty();

    feed(boundaries, idle(9));
    assertThat(server.reads).containsExactly("[1, 2] at 6", "[3, 1.0, 4] at 8");
    assertThat(updates)
        .extracting(record -> ((Struct) record.value()).get("after"))
        .containsExactly("6", "6", "8", "8", "8");
  }

  @Test
  void noDocumentIsReadAtALaterTimeWhoseChangesMayNotAllHaveCome() {
    feed(boundaries, update(5, "1"), update(6, "2"), filtered(6, NO_TRANSACTION));

    assertThat(server.reads).containsExactly("[1] at 5", "[2] at 6");
  }

  @Test
  void aTableWithDocumentsFromThePresentWaitsUntilTheLogHasPassedThem() {
    server.oldestSnapshot = 50;
    feed(boundaries, idle(4), update(5, "1"), update(6, "1"), idle(99));
    assertThat(server.reads).containsExactly("[1] at 100");
    assertThat(said).contains("LookedAhead").doesNotContain("LookupsPassed");
    assertThat(reached).isEqualTo(MongoDialect.time(4, 1));

    feed(boundaries, idle(100));
    assertThat(said).endsWith("LookupsPassed", "commit 100");
    assertThat(reached).isEqualTo(server.now());
  }

  @Test
  void aWaitEndsAlthoughTheLogStaysAtTheEdgeOfTheSnapshotWindow() {
    server.oldestSnapshot = 50;
    feed(boundaries, update(5, "1"), idle(6));
    server.now = 150;
    server.oldestSnapshot = 100;
    feed(boundaries, update(98, "1"), update(99, "1"), update(101, "1"), idle(102));

    assertThat(server.reads).containsExactly("[1] at 100", "[1] at 101", "[1] at 100");
    assertThat(said).endsWith("commit 99", "LookupsPassed", "change", "commit 101", "commit 102");
  }

  @Test
  void aDroppedCollectionWhosePastIsEmptyIsNotCommittedWithoutItsUpdates() {
    server.findsNothing = true;
    server.log(6, "drop");
    feed(boundaries, update(5, "1"), idle(100));

    assertThat(said).containsSubsequence("LookedAhead", "LookupsLost");
  }

  @Test
  void aDropAfterTheReadLosesNoDocument() {
    server.oldestSnapshot = 50;
    server.log(101, "drop");
    feed(boundaries, update(5, "1"), idle(6));
    server.now = 102;
    feed(boundaries, idle(102));

    assertThat(said).contains("LookupsPassed").doesNotContain("LookupsLost");
  }

  @Test
  void aCollectionThatIsGoneBeforeItsDocumentsAreReadIsNotCommittedWithoutThem() {
    server.oldestSnapshot = 50;
    server.log(6, "drop");
    feed(boundaries, update(5, "1"), idle(100));

    assertThat(said).containsSubsequence("LookedAhead", "LookupsLost", "LookupsPassed");
  }

  @Test
  void anOffsetOfAnEarlierReleaseOpensAndAllTablesWaitForItsLookups() {
    feed(resume(idle(4).sourceOffset()), idle(5), idle(100));
    assertThat(said).containsExactly("LookedAhead", "commit 5", "LookupsPassed", "commit 100");

    said.clear();
    feed(resume(offsets.get(1)), idle(100));
    assertThat(said).containsExactly("commit 100");
  }

  @Test
  void aServerThatLacksTheLastEventIsRefusedAlsoIfThatCameBeforeTheStart() {
    server.log(20, "insert");
    server.log(30, "insert");
    feed(boundaries, idle(90), idle(91));
    feed(resume(offsets.get(1)), idle(92));

    server.restoreTo(25);
    server.now = 200;
    assertThatThrownBy(() -> feed(resume(offsets.get(1)), idle(200)))
        .isInstanceOf(LogGapException.class);
    assertThatThrownBy(() -> feed(boundaries, idle(200))).isInstanceOf(LogGapException.class);
  }

  private MongoFramer resume(Map<String, ?> offset) {
    return new MongoFramer(mongo, server, new MongoFieldRules(mongo), offset);
  }

  /** An update of shop.orders with no post-image. */
  private static SourceRecord update(int at, String id) {
    Struct source = struct("Source", Map.of("db", "shop", "collection", "orders"));
    Schema schema =
        SchemaBuilder.struct()
            .field("op", Schema.STRING_SCHEMA)
            .field("source", source.schema())
            .field("after", Schema.OPTIONAL_STRING_SCHEMA)
            .field("updateDescription", Schema.OPTIONAL_STRING_SCHEMA)
            .build();
    Struct value = new Struct(schema).put("op", "u").put("source", source);
    Struct key = struct("Key", Map.of("id", id));
    Map<String, ?> offset = change(at, NO_TRANSACTION).sourceOffset();
    return new SourceRecord(Map.of(), offset, "", key.schema(), key, schema, value);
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
