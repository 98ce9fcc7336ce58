package io.icewake.changes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.FeedSettings;
import io.icewake.config.Settings;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.feed.Point;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A consumer that has written two commits past its place, and then failed. */
class InterruptedConsumerTest implements ChangeOutput {
  private static final TableIdentifier NAME = TableIdentifier.of("shop", "items");

  private final InMemoryCatalog catalog = new InMemoryCatalog();
  private final List<String> written = new ArrayList<>();
  private boolean diskIsFull;

  @BeforeEach
  void interrupt() {
    catalog.initialize("test", Map.of());
    catalog.createNamespace(Namespace.of("shop"));
    catalog.createTable(
        NAME, new Schema(Types.NestedField.optional(1, "id", Types.LongType.get())));
    commit(1);
    read(false, RowStream.CHANGES);
    commit(2);
    diskIsFull = true;
    assertThatThrownBy(() -> read(false, RowStream.CHANGES)).hasMessageContaining("full");
    diskIsFull = false;
    written.clear();
    commit(2);
  }

  @Test
  void aNetDifferenceBeginsOnlyAfterTheCommitsThatMayHaveBeenWritten() {
    read(true, RowStream.CHANGES);

    assertThat(written).containsExactly("1-2", "2-3", "3-5");
    assertThat(table().refs()).containsOnlyKeys("main", "icewake-consumer-search");
  }

  @Test
  void onceThoseHaveExpiredOnlyTheWholeTableWillDo() {
    table().expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();

    assertThatThrownBy(() -> read(true, RowStream.CHANGES)).hasMessageContaining("--stream all");
    assertThat(written).isEmpty();

    read(false, RowStream.ALL);
    assertThat(written).containsExactly("0-5");
    assertThat(table().refs()).containsOnlyKeys("main", "icewake-consumer-search");
  }

  @Override
  public void write(ChangeSet set, RowStream stream) {
    long from = set.from() == null ? 0 : set.from().sequenceNumber();
    written.add(from + "-" + set.to().sequenceNumber());
  }

  @Override
  public void sync() {
    if (diskIsFull) {
      throw new UncheckedIOException(new IOException("full"));
    }
  }

  private void read(boolean net, RowStream stream) {
    Settings sample = SampleSettings.of("", "");
    new ChangeExporter(
            new FeedSettings(
                Optional.empty(), sample.target(), sample.maintenance(), sample.retry(), List.of()),
            new ChangeFeed(table(), 1 << 20),
            new ExportRequest(null, Point.Edge.LATEST, net, stream, "search", false),
            sets -> {},
            this)
        .run();
  }

  private void commit(int count) {
    for (int i = 0; i < count; i++) {
      table().newAppend().commit();
    }
  }

  private Table table() {
    return catalog.loadTable(NAME);
  }
}
