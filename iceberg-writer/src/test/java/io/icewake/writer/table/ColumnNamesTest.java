package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.ID;
import static io.icewake.writer.table.TableFixture.keyed;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.Column;
import io.icewake.writer.Shard;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.schema.ColumnMap;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ColumnNamesTest {
  private static final Type TEXT = Types.StringType.get();
  private static final Type LIST = Types.ListType.ofOptional(1, TEXT);
  private static final Column TAGS = new Column(2, "tags", LIST);
  private static final Column ELEMENT = text(3, "tags.element");

  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @CsvSource({
    "MIRROR,_pos,_pos_2",
    "MIRROR,_file,_file_2",
    "MIRROR,_spec_id,_spec_id_2",
    "MIRROR,_partition,_partition_2",
    "MIRROR,_row_id,_row_id_2",
    "MIRROR,_last_updated_sequence_number,_last_updated_sequence_number_2",
    "MIRROR,_op,_op",
    "SOFT_DELETE,_Deleted,_Deleted_2",
    "HISTORY,_sequence,_sequence_2"
  })
  void aReservedNameGivesWayAndStillServesAsKeyAndPartition(
      TableMode mode, String source, String stored) {
    bench.mode = mode;
    bench.use(bench.options.deletes(), 3);
    bench.partitionBy = List.of("truncate(1, " + source + ")");
    TableShape shape = keyed(text(1, source), text(2, "v"));
    bench.start(shape, row("k", "a"), row("kk", "b"));

    bench.reopen(shape);
    bench.update("k", "c");
    bench.commit();
    bench.maintain(true);

    assertThat(bench.rows(List.of(stored, "v")))
        .contains(values("k", "c"), values("kk", "b"))
        .hasSize(mode == TableMode.HISTORY ? 3 : 2);
    assertThat(bench.table().spec().fields().get(0).sourceId())
        .isEqualTo(bench.table().schema().findField(stored).fieldId());
  }

  @Test
  void theNamesOfNestedFieldsGiveWayInANewTableWhereverTheyStand() {
    Column map = new Column(6, "m", Types.MapType.ofOptional(1, 2, TEXT, TEXT));

    bench.start(
        keyed(ID, ELEMENT, TAGS, text(4, "m.key"), text(5, "m.value"), map, text(7, "M_key")));

    assertThat(names())
        .containsExactly("id", "tags_element", "tags", "m_key_2", "m_value", "m", "M_key");
  }

  @Test
  void aFreeNameStaysThroughRestartsLaterColumnsRenamesAndCopies() {
    bench.start(keyed(ID, TAGS, ELEMENT), row(1, List.of("x"), "old"));
    Column rival = text(4, "tags_element");
    Column labels = new Column(2, "labels", LIST);

    bench.reopen(keyed(ID, labels, ELEMENT, rival));
    bench.insert(2, null, "own", "rival");
    bench.commit();

    assertThat(bench.rows(List.of("tags_element", "tags_element_2")))
        .containsExactlyInAnyOrder(values("old", null), values("own", "rival"));
    bench.reopen();
    bench
        .writer
        .loadReplacement(keyed(ID, text(8, "tags_element"), text(9, "tags.element")), Instant.EPOCH)
        .finish();
    bench.commit();
    assertThat(names()).containsExactly("id", "tags_element_2", "tags_element");

    bench.reopen(keyed(ID, text(8, "tags_element"), text(9, "title")));
    bench.commit();
    assertThat(names()).containsExactly("id", "tags_element_2", "title");
  }

  @Test
  void aStoredColumnAndAPartitionFieldKeepTheirNamesAgainstLaterColumns() {
    bench.partitionBy = List.of("id");
    bench.start(keyed(ID, ELEMENT), row(1, "a"));

    bench.reopen(keyed(ID, ELEMENT, TAGS, text(4, "by_id")));
    bench.insert(2, "b", List.of("x"), "c");
    bench.commit();

    assertThat(bench.rows(List.of("tags.element", "tags_2", "by_id_2")))
        .containsExactlyInAnyOrder(values("a", null, null), values("b", List.of("x"), "c"));
  }

  @Test
  void aReservedNameThatAnEarlierReleaseStoredStaysAndIsCompactedInFormat3() {
    bench.start(keyed(ID, text(2, "v")), row(1, "a"), row(2, "b"));
    Table table = bench.table();
    int fingerprint = ColumnMap.fingerprint(table.schema());
    table.updateSchema().renameColumn("v", "_row_id").commit();
    String state = table.properties().get(CommitRecord.STATE);
    assertThat(state).doesNotContain("sourceNames");
    table
        .updateProperties()
        .set(
            CommitRecord.STATE,
            state.replace("" + fingerprint, "" + ColumnMap.fingerprint(table.schema())))
        .commit();

    bench.use(bench.options.deletes(), 3);
    bench.reopen(keyed(ID, text(2, "_row_id")));
    bench.update(1, "c");
    bench.commit();
    bench.maintain(true);

    assertThat(bench.tasks()).hasSize(1);
    assertThat(bench.rows(List.of("_row_id"))).containsExactly(values("c"), values("b"));
  }

  @Test
  void shardsKnowAColumnByTheSourcesName() {
    TableShape shape = keyed(ID, TAGS, ELEMENT, text(4, "_pos"));
    TableOptions table = new TableOptions("public.items", TableMode.MIRROR, List.of(), Map.of());
    TableWriters writers =
        new TableWriters(bench.catalog, bench.options, bench.budget, bench.clock);

    for (int index = 0; index < 2; index++) {
      ShardWriter shard = writers.openShard(TableFixture.NAME, table, new Shard("topic", index, 2));
      assertThat(shard.cover(shape).columns())
          .extracting(Column::name)
          .containsExactly("id", "tags", "tags.element", "_pos");
      shard.rows().close();
    }

    assertThat(names()).containsExactly("id", "tags", "tags_element", "_pos_2");
  }

  private List<String> names() {
    return bench.table().schema().columns().stream().map(Types.NestedField::name).toList();
  }

  private static Column text(int id, String name) {
    return new Column(id, name, TEXT);
  }
}
