package io.icewake.changes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.FeedSettings;
import io.icewake.config.RetrySettings;
import io.icewake.config.Settings;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.feed.Point;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ChangeExporterTest implements ChangeOutput {
  private static final TableIdentifier NAME = TableIdentifier.of("shop", "items");

  private final InMemoryCatalog catalog = new InMemoryCatalog();
  private final List<Long> written = new ArrayList<>();

  /** The next calls whose replies are lost, after the catalog has acted on them. */
  private final Queue<String> lost = new ArrayDeque<>();

  private ChangeExporter exporter;
  private boolean diskIsFull;

  @BeforeEach
  void createTable() {
    catalog.initialize("test", Map.of());
    catalog.createNamespace(Namespace.of("shop"));
    catalog
        .createTable(NAME, new Schema(Types.NestedField.optional(1, "id", Types.LongType.get())))
        .newAppend()
        .commit();
  }

  @Test
  void aFollowerWaitsOutAnOutageThatHidesItsOwnMoveAndRepeatsNothing() {
    follow(Duration.ofMinutes(1));

    assertThat(lost).isEmpty();
    assertThat(written).containsExactly(1L, 2L);
    Table table = catalog.loadTable(NAME);
    assertThat(table.snapshot("icewake-consumer-search")).isEqualTo(table.currentSnapshot());
  }

  @Test
  void aFollowerGivesUpWhenTheSettingsSaySo() {
    assertThatThrownBy(() -> follow(Duration.ZERO)).hasMessageContaining("no reply");
    assertThat(written).containsExactly(1L);
  }

  @Test
  void aWholeTableOrNetDifferenceThatWasCutShortIsRepeatedToTheSameEnd() {
    for (int round = 0; round < 2; round++) {
      diskIsFull = true;
      assertThatThrownBy(this::readNet).hasMessageContaining("full");
      commit();
      commit();
      diskIsFull = false;
      readNet();
      commit();
    }

    assertThat(written).containsExactly(1L, 1L, 3L, 4L, 4L, 6L);
    assertThat(catalog.loadTable(NAME).refs()).containsOnlyKeys("main", "icewake-consumer-search");
  }

  @Override
  public void write(ChangeSet set, RowStream stream) {
    written.add(set.to().sequenceNumber());
    if (diskIsFull) {
      throw new UncheckedIOException(new IOException("full"));
    }
    if (exporter == null) {
      return;
    }
    if (written.size() == 1) {
      commit();
      lost.addAll(List.of("commit", "refresh"));
    } else {
      exporter.stop();
    }
  }

  @Override
  public void sync() {}

  private void follow(Duration patience) {
    TableOperations real = ((HasTableOperations) catalog.loadTable(NAME)).operations();
    TableOperations flaky =
        (TableOperations)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {TableOperations.class},
                (proxy, method, arguments) -> {
                  Object reply = method.invoke(real, arguments);
                  if (method.getName().equals(lost.peek())) {
                    lost.remove();
                    throw new UncheckedIOException(new IOException("no reply"));
                  }
                  return reply;
                });
    exporter = delivery(new BaseTable(flaky, "items"), patience, false, true);
    exporter.run();
  }

  private void readNet() {
    delivery(catalog.loadTable(NAME), Duration.ZERO, true, false).run();
  }

  private void commit() {
    catalog.loadTable(NAME).newAppend().commit();
  }

  private ChangeExporter delivery(Table table, Duration patience, boolean net, boolean follow) {
    Settings sample = SampleSettings.of("", "");
    return new ChangeExporter(
        new FeedSettings(
            Optional.empty(),
            sample.target(),
            sample.maintenance(),
            new RetrySettings(patience, patience, 0),
            List.of()),
        new ChangeFeed(table, 1 << 20),
        new ExportRequest(null, Point.Edge.LATEST, net, RowStream.CHANGES, "search", follow),
        sets -> {},
        this);
  }
}
