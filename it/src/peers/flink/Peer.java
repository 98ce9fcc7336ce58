import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.zip.CRC32;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.cdc.connectors.postgres.PostgreSQLSource;
import org.apache.flink.cdc.debezium.DebeziumDeserializationSchema;
import org.apache.flink.cdc.debezium.table.DebeziumChangelogMode;
import org.apache.flink.cdc.debezium.table.RowDataDebeziumDeserializeSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.CheckpointType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.SourceFunction;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.Collector;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.sink.FlinkSink;
import org.apache.iceberg.flink.sink.dynamic.DynamicIcebergSink;
import org.apache.iceberg.flink.sink.dynamic.DynamicRecord;
import org.apache.iceberg.flink.sink.dynamic.DynamicRecordGenerator;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Flink's PostgreSQL CDC source into Iceberg's upsert sink, or its dynamic sink for many tables.
 * The arguments are port, database, slot, publication, number of records, snapshot mode, warehouse
 * and number of tables.
 */
@SuppressWarnings("deprecation") // The source that needs no snapshot of its own.
public final class Peer {
  // Flink serializes its functions, so only a static field is shared with them.
  private static final CountDownLatch ALL_READ = new CountDownLatch(1);
  private static final TableIdentifier FIRST = TableIdentifier.of("public", "t0");
  private static long records;
  private static long keySum;

  private Peer() {}

  public static void main(String[] arguments) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> fail(failure));
    Configuration settings =
        Configuration.fromMap(
            Map.of(
                "parallelism.default", "1",
                "pipeline.object-reuse", "true",
                "execution.checkpointing.interval", "10s",
                // In memory, the state of many tables would pass the limit of 5 MiB.
                "execution.checkpointing.dir", Path.of("checkpoints").toUri().toString(),
                "restart-strategy.type", "none",
                "rest.bind-address", "127.0.0.1",
                "rest.bind-port", "0",
                "jobmanager.bind-host", "127.0.0.1",
                "taskmanager.bind-host", "127.0.0.1"));
    CatalogLoader catalog = catalog(arguments[6]);
    Table table = catalog.loadCatalog().loadTable(FIRST);
    table.updateProperties().set("flink.max-continuous-empty-commits", "1").commit();
    long expected = Long.parseLong(arguments[4]);
    int tables = Integer.parseInt(arguments[7]);
    RowType type = FlinkSchemaUtil.convert(table.schema());
    boolean serial = type.getTypeAt(0).is(LogicalTypeRoot.BIGINT);
    StreamExecutionEnvironment job = new StreamExecutionEnvironment(settings);
    DataStream<Tuple2<String, RowData>> changes =
        job.addSource(source(arguments, type)).filter(change -> count(change.f1, serial, expected));
    if (tables == 1) {
      FlinkSink.forRowData(changes.map(change -> change.f1, InternalTypeInfo.of(type)))
          .tableLoader(TableLoader.fromCatalog(catalog, FIRST))
          .upsert(true)
          .equalityFieldColumns(List.of("c0"))
          .append();
    } else {
      DynamicIcebergSink.forInput(changes)
          .generator(new Upserts(table.schema()))
          .catalogLoader(catalog)
          .cacheMaxSize(2 * tables)
          .cacheRefreshMs(3_600_000)
          .immediateTableUpdate(true)
          .append();
    }

    MiniCluster cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .setCommonBindAddress("127.0.0.1")
                .build());
    cluster.start();
    JobID id = cluster.submitJob(job.getStreamGraph().getJobGraph()).get().getJobID();
    cluster
        .requestJobResult(id)
        .thenAccept(result -> fail(result.getSerializedThrowable().orElseThrow()));
    ALL_READ.await();
    long last = checkpoint(cluster, id);
    if (tables == 1) {
      awaitCommit(table, last);
    } else {
      // The committer hears of that checkpoint, and takes part in no other until it has committed.
      Thread.sleep(200);
      checkpoint(cluster, id);
    }
    System.out.println("peer: done " + keySum);
  }

  private static CatalogLoader catalog(String warehouse) {
    org.apache.hadoop.conf.Configuration hadoop = new org.apache.hadoop.conf.Configuration();
    hadoop.set("fs.file.impl", PlainFiles.class.getName());
    hadoop.set("fs.file.impl.disable.cache", "true");
    Map<String, String> catalog =
        Map.of(
            "uri",
            "jdbc:sqlite:" + warehouse + "/catalog.db?busy_timeout=30000",
            "warehouse",
            "file:" + warehouse);
    return CatalogLoader.custom("icewake", catalog, hadoop, "org.apache.iceberg.jdbc.JdbcCatalog");
  }

  private static SourceFunction<Tuple2<String, RowData>> source(String[] arguments, RowType type) {
    Properties debezium = new Properties();
    debezium.put("publication.name", arguments[3]);
    debezium.put("snapshot.mode", arguments[5]);
    debezium.put("max.batch.size", "8192");
    debezium.put("max.queue.size", "32768");
    debezium.put("poll.interval.ms", "20");
    debezium.put("tombstones.on.delete", "false");
    return PostgreSQLSource.<Tuple2<String, RowData>>builder()
        .hostname("127.0.0.1")
        .port(Integer.parseInt(arguments[0]))
        .database(arguments[1])
        .slotName(arguments[2])
        .username("postgres")
        .password(System.getenv("PGPASSWORD"))
        .tableList("public.t[0-9]+")
        .decodingPluginName("pgoutput")
        .debeziumProperties(debezium)
        .deserializer(
            new WithTable(
                RowDataDebeziumDeserializeSchema.newBuilder()
                    .setPhysicalRowType(type)
                    .setResultTypeInfo(InternalTypeInfo.of(type))
                    .setChangelogMode(DebeziumChangelogMode.UPSERT)
                    .build()))
        .build();
  }

  private static boolean count(RowData row, boolean serial, long expected) {
    if (serial) {
      keySum += row.getLong(0);
    } else {
      CRC32 crc = new CRC32();
      crc.update(row.getString(0).toBytes());
      keySum += crc.getValue();
    }
    if (++records == 1) {
      System.out.println("peer: first");
    }
    if (records == expected) {
      ALL_READ.countDown();
    }
    return true;
  }

  /** At once, so that the wait for the next interval is not held against Flink. */
  private static long checkpoint(MiniCluster cluster, JobID job)
      throws InterruptedException, ExecutionException {
    return cluster.triggerCheckpoint(job, CheckpointType.CONFIGURED).get();
  }

  private static void awaitCommit(Table table, long checkpoint) throws InterruptedException {
    while (true) {
      table.refresh();
      Map<String, String> summary =
          table.currentSnapshot() == null ? Map.of() : table.currentSnapshot().summary();
      if (Long.parseLong(summary.getOrDefault("flink.max-committed-checkpoint-id", "0"))
          >= checkpoint) {
        return;
      }
      Thread.sleep(20);
    }
  }

  private static void fail(Throwable failure) {
    failure.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  /** Gives each row with the name of its table. */
  private record WithTable(DebeziumDeserializationSchema<RowData> rows)
      implements DebeziumDeserializationSchema<Tuple2<String, RowData>> {
    @Override
    public void deserialize(SourceRecord record, Collector<Tuple2<String, RowData>> out)
        throws Exception {
      List<RowData> converted = new ArrayList<>(1);
      rows.deserialize(record, new ListCollector<>(converted));
      String table = record.topic().substring(record.topic().lastIndexOf('.') + 1);
      converted.forEach(row -> out.collect(Tuple2.of(table, row)));
    }

    @Override
    public TypeInformation<Tuple2<String, RowData>> getProducedType() {
      return Types.TUPLE(Types.STRING, rows.getProducedType());
    }
  }

  private record Upserts(Schema schema) implements DynamicRecordGenerator<Tuple2<String, RowData>> {
    @Override
    public void generate(Tuple2<String, RowData> change, Collector<DynamicRecord> out) {
      DynamicRecord record =
          new DynamicRecord(
              TableIdentifier.of("public", change.f0),
              "main",
              schema,
              change.f1,
              PartitionSpec.unpartitioned());
      record.setUpsertMode(true);
      record.setEqualityFields(Set.of("c0"));
      out.collect(record);
    }
  }

  /** Spares Flink the checksum files, and the chmod that Hadoop would start for each new file. */
  public static final class PlainFiles extends org.apache.hadoop.fs.RawLocalFileSystem {
    @Override
    public void setPermission(
        org.apache.hadoop.fs.Path path, org.apache.hadoop.fs.permission.FsPermission permission) {}
  }
}
