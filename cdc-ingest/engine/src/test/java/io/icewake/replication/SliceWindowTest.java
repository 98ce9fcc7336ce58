package io.icewake.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.apply.TableApplier;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.TableRules;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.testing.SampleRow;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import java.lang.reflect.Proxy;
import java.util.List;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class SliceWindowTest {
  private static final String WIDE = "x".repeat(100_000);

  @Test
  void aWindowLapsesOnceItsChangedRowsAreLargeHoweverFewTheyAre() {
    SliceWindow window = watchingATableWithNoKey();
    for (int row = 0; row < 100; row++) {
      window.changed(new RowChange.Insert(new Object[] {WIDE}));
    }
    assertThat(window.isOpen()).isTrue();

    for (int row = 0; row < 100; row++) {
      window.changed(new RowChange.Insert(new Object[] {WIDE + row}));
    }
    assertThat(window.isOpen()).isFalse();
  }

  private static SliceWindow watchingATableWithNoKey() {
    TableName name = new TableName("public", "t");
    TableRules rules = new TableRules(SampleSettings.of("", ""), name);
    TableShape shape =
        new TableShape(List.of(new Column(1, "v", Types.StringType.get())), List.of());
    ColumnDecisions decisions = ColumnDecisions.approving(shape);
    TableWriter writer =
        (TableWriter)
            Proxy.newProxyInstance(
                TableWriter.class.getClassLoader(),
                new Class<?>[] {TableWriter.class},
                (proxy, method, arguments) -> true);
    TableApplier target = new TableApplier(rules, writer, null);
    target.reshape(shape, decisions);
    SourceTable table = new SourceTable(name, "1", shape, new SampleRow.Version(0));
    SliceWindow window =
        new SliceWindow(rules, new DecidedTable(table, decisions), Slice.none(), target);
    window.watch(Slice.all());
    return window;
  }
}
