package io.icewake.changes;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.FeedSettings;
import io.icewake.config.Settings;
import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.Point;
import io.icewake.writer.table.TableWriters;
import io.icewake.writer.table.WriterOptions;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

/** A column that got a rule after it was mirrored under another name than the source's. */
class FreeColumnNameTest {
  private static final TableIdentifier NAME = TableIdentifier.of("shop", "items");
  private static final Column ID = new Column(1, "id", Types.LongType.get());
  private static final Column SECRET = new Column(2, "_pos", Types.StringType.get());

  private final InMemoryCatalog catalog = new InMemoryCatalog();

  @Test
  void itsOldValuesAreRefusedBeforeAndAfterTheNewCopy() {
    catalog.initialize("test", Map.of());
    catalog.createNamespace(Namespace.of("shop"));
    WriterOptions options = new WriterOptions("shop", 1, 2, DeleteStrategy.ADAPTIVE);
    try (TableWriter writer =
        new TableWriters(catalog, options, new IndexBudget(1 << 20), Clock.systemUTC())
            .open(NAME, new TableOptions("public.items", TableMode.MIRROR, List.of(), Map.of()))) {
      writer.reshape(new TableShape(List.of(ID, SECRET), List.of(0)));
      writer.apply(new RowChange.Insert(new Object[] {1L, "secret"}), 0);
      writer.commit("1", Map.of());
      assertThatThrownBy(this::readAll).hasMessageContainingAll("values of _pos from", "resync");

      writer.load(new TableShape(List.of(ID), List.of(0)), Instant.EPOCH).finish();
      writer.commit("2", Map.of());
      assertThatThrownBy(this::readAll)
          .hasMessageContainingAll("values of _pos from", "Begin later");
    }
  }

  private void readAll() {
    Settings settings = SampleSettings.of("", "tables: {public.items: {columns: {_pos: drop}}}");
    FeedSettings feed =
        new FeedSettings(
            Optional.empty(),
            settings.target(),
            settings.maintenance(),
            settings.retry(),
            settings.tables());
    Table table = catalog.loadTable(NAME);
    new RangePolicy(feed, catalog, table)
        .accept(new ChangeFeed(table, 1 << 20).commits(Point.Edge.START, Point.Edge.LATEST));
  }
}
