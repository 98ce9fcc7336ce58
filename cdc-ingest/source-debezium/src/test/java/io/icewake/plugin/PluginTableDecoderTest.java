package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.connect.RecordErrorCode;
import io.icewake.failure.Problem;
import io.icewake.plugin.database.CatalogEntry;
import io.icewake.source.LogEvent.Operation;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class PluginTableDecoderTest {
  private static final TableName NAME = new TableName("s", "t");

  @Test
  void onlyAColumnThatOldRowsHaveAsNullIsAddedInPlace() {
    PluginTableDecoder decoder = decoder("id");

    assertThat(decoder.follow(schema("id", "a"))).isEmpty();
    assertThat(decoder.table().shape().columns()).hasSize(2);
    assertThat(decoder.follow(schema("id", "a", "filled")))
        .contains("column filled was added with values");
  }

  @Test
  void aRowFromBeforeTheCopyAddedAColumnMeansANewCopy() {
    assertThat(decoder("id", "a").follow(schema("id"))).contains("column a was dropped or renamed");
  }

  @Test
  void anAppendOnlyTableKeepsAColumnThatARowLacks() {
    PluginTableDecoder decoder = new PluginTableDecoder(table("id", "a", "b"), true);

    assertThat(decoder.follow(schema("id", "b"))).isEmpty();
    RowChange change = decoder.decode(insert(schema("id", "b"), 1, 2));
    assertThat(decoder.table().shape().columns()).map(Column::name).containsExactly("id", "b", "a");
    assertThat(((RowChange.Insert) change).row()).containsExactly(1, 2, null);
  }

  @Test
  void changingADecodedRowLeavesTheEventAsItWas() {
    ConnectorChange event = insert(schema("id"), 1);

    ((RowChange.Insert) decoder("id").decode(event)).row()[0] = null;

    assertThat(event.after()).containsExactly(1);
  }

  @Test
  void aSchemaPollThatTheLogHasOvertakenChangesNothing() {
    PluginTableDecoder decoder = decoder("id");
    decoder.follow(schema("id", "a"));
    decoder.follow(schema("id", "a", "b"));

    assertThat(decoder.reconcile(table("id"))).isEmpty();
    assertThat(decoder.reconcile(table("id", "a"))).isEmpty();
    assertThat(decoder.table().shape().columns()).hasSize(3);
  }

  @Test
  void aStoredDescriptionWithNoCatalogEntryAdoptsTheFirstWithNoCopy() {
    String stored =
        """
        {"fields":[{"id":3355,"name":"id","type":["int"],"filled":false}],"key":[0],"identity":""}\
        """;
    PluginTableDetails details = Json.read(stored, PluginTableDetails.class, "it");
    Function<String, SourceTable> withOid =
        oid ->
            new SourceTable(
                NAME,
                "id",
                schema("id").shape(),
                details.with(
                    new CatalogEntry(Map.of("its OID", oid), Map.of(), 0, "", "", List.of())));
    PluginTableDecoder decoder =
        new PluginTableDecoder(
            new SourceTable(NAME, "id", details.schema().shape(), details), false);

    assertThat(decoder.reconcile(withOid.apply("1"))).isEmpty();
    assertThat(decoder.table()).isEqualTo(withOid.apply("1"));
    assertThat(decoder.reconcile(withOid.apply("2")))
        .contains("the source's catalog shows a change to its OID");
  }

  @Test
  void onlyATableThatNewFiltersLeaveOutLosesItsPosition() {
    PluginTableDecoder decoder = decoder("id");

    assertThat(decoder.apply(new ConnectorEvent.FiltersChanged(0, Set.of("other", "id"))))
        .isEmpty();
    assertThat(decoder.apply(new ConnectorEvent.FiltersChanged(0, Set.of("grid", "ids"))))
        .isPresent();
  }

  @Test
  void aRewriteMeansANewCopyAndAnUnreadableChangeSuspendsTheTable() {
    Problem problem = new Problem(RecordErrorCode.RECORD_INCOMPLETE, "No row.", "Log it.");

    assertThat(decoder("id").apply(new ConnectorEvent.Rewritten("id", 0)))
        .contains("a schema change may have changed its rows");
    assertThatThrownBy(() -> decoder("id").apply(new ConnectorEvent.Unreadable("id", 0, problem)))
        .hasMessage("No row. Log it.")
        .isInstanceOfSatisfying(
            TableStateException.class, e -> assertThat(e.code()).isEqualTo("RECORD_INCOMPLETE"));
  }

  private static ConnectorChange insert(ConnectorSchema schema, Object... row) {
    return new ConnectorChange("id", 0, schema, Operation.INSERT, null, row);
  }

  private static PluginTableDecoder decoder(String... columns) {
    return new PluginTableDecoder(table(columns), false);
  }

  private static SourceTable table(String... columns) {
    ConnectorSchema schema = schema(columns);
    return new SourceTable(NAME, "id", schema.shape(), PluginTableDetails.of(schema, ""));
  }

  private static ConnectorSchema schema(String... names) {
    List<Column> columns =
        Stream.of(names)
            .map(name -> new Column(name.hashCode(), name, Types.IntegerType.get()))
            .toList();
    return new ConnectorSchema(new TableShape(columns, List.of(0)), Set.of("filled"));
  }
}
