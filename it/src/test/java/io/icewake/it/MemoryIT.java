package io.icewake.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.util.ByteBuffers;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Work far larger than the heap, with the default settings for 512 MiB. */
@Timeout(value = 20, unit = TimeUnit.MINUTES)
class MemoryIT {
  @RegisterExtension final TestHarness harness = new TestHarness();
  private Database source;
  private Product product;

  @BeforeEach
  void limitTheHeap() {
    source = harness.database();
    product =
        harness
            .product(source)
            .set("commit.interval", "10s")
            .environment("ICEWAKE_JAVA_OPTS", "")
            .environment("ICEWAKE_HEAP", "512m");
  }

  @Test
  void oneTransactionOfTenMillionRowsThatChangesSomeKeysTwice() throws IOException {
    source.execute("create table t (id int primary key, v int)");
    runOnce();
    source.execute(
        """
        insert into t select id, 1 from generate_series(1, 10000000) id;
        update t set v = 2 where id % 100 = 0;
        update t set v = 3 where id in (select generate_series(1000, 10000000, 1000));
        delete from t where id in (select generate_series(7, 10000000, 5000))""");
    runOnce();

    Table table = product.mirror().table("public.t");
    assertThat(checksum(table)).isEqualTo(checksum("t"));
    assertThat(table.snapshots())
        .filteredOn(snapshot -> snapshot.summary().containsKey("added-records"))
        .filteredOn(snapshot -> !snapshot.summary().containsKey("icewake.maintenance"))
        .hasSize(1);
  }

  @Test
  void aCopyIntoTwoThousandPartitions() throws IOException {
    source.execute(
        """
        create table t (id int, v int, note text);
        insert into t select id, id % 2000, repeat('n', 200) from generate_series(1, 500000) id;
        alter table t add primary key (id)""");
    product.setForTable("public.t", "partition-by", List.of("v"));
    runOnce();

    Table table = product.mirror().table("public.t");
    assertThat(table.currentSnapshot().summary()).containsEntry("changed-partition-count", "2000");
    assertThat(checksum(table)).isEqualTo(checksum("t"));
  }

  @Test
  void fiveHundredTablesAreCopiedAndThenChangedInOneTransaction() throws IOException {
    forEachTable(
        "create table t# (id int primary key, v int); insert into t# values (1, #), (2, 0)");
    runOnce();
    forEachTable(
        "update t# set v = 7 where id = 2; insert into t# select id, id from generate_series(3, 1000) id");
    runOnce();

    List<Table> tables =
        product.mirror().tables().stream()
            .filter(table -> table.properties().containsKey("icewake.source-table"))
            .toList();
    assertThat(tables).hasSize(500);
    for (Table table : tables) {
      String name = table.properties().get("icewake.source-table");
      assertThat(checksum(table)).as(name).isEqualTo(checksum(name));
    }
  }

  @ParameterizedTest
  @CsvSource({"text, native", "bytea, native", "bytea, debezium"})
  void rowsOf64MebibytesComeByCopyAndByLogAndSurviveAnUpdateThatLeavesThemOut(
      String type, String reader) throws IOException, NoSuchAlgorithmException {
    product.set("source.reader", reader);
    String insert =
        "insert into t select id, 0, repeat(md5(id::text), 2 << 20)::%s from generate_series(%d, %d) id";
    source.execute(
        "create table t (id int primary key, v int, body %s)".formatted(type),
        insert.formatted(type, 1, 3));
    runOnce();
    source.execute(insert.formatted(type, 4, 6), "update t set v = 1 where id in (1, 2, 5)");
    runOnce();

    List<List<String>> rows = new ArrayList<>();
    try (CloseableIterable<Record> records =
        IcebergGenerics.read(product.mirror().table("public.t")).build()) {
      for (Record record : records) {
        byte[] body =
            record.get(2) instanceof String text
                ? text.getBytes(UTF_8)
                : ByteBuffers.toByteArray(record.get(2, ByteBuffer.class));
        String digest = HexFormat.of().formatHex(MessageDigest.getInstance("MD5").digest(body));
        rows.add(List.of(record.get(0).toString(), record.get(1).toString(), digest));
      }
    }
    assertThat(rows)
        .containsExactlyInAnyOrderElementsOf(source.query("select id, v, md5(body) from t"));
  }

  private void runOnce() {
    Command command = product.command("run", "--once");
    assertThat(command.exitCode(Duration.ofMinutes(15))).as("%s", command).isZero();
  }

  private void forEachTable(String sql) {
    source.execute(
        IntStream.rangeClosed(1, 500)
            .mapToObj(number -> sql.replace("#", Integer.toString(number)))
            .collect(Collectors.joining(";")));
  }

  private List<Long> checksum(String table) {
    return source.query("select count(*), sum(id::bigint * v) from " + table).get(0).stream()
        .map(Long::valueOf)
        .toList();
  }

  private static List<Long> checksum(Table table) throws IOException {
    long rows = 0;
    long sum = 0;
    try (CloseableIterable<Record> records =
        IcebergGenerics.read(table).select("id", "v").build()) {
      for (Record record : records) {
        rows++;
        sum += (long) record.get(0, Integer.class) * record.get(1, Integer.class);
      }
    }
    return List.of(rows, sum);
  }
}
