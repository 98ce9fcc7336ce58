import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.cdc.connectors.postgres.PostgreSQLSource;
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
import org.apache.flink.table.types.logical.RowType;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.flink.CatalogLoader;
import org.apache.iceberg.flink.FlinkSchemaUtil;
import org.apache.iceberg.flink.TableLoader;
import org.apache.iceberg.flink.sink.FlinkSink;

/**
 * Flink's PostgreSQL CDC source into Iceberg's upsert sink, on a table that holds the first copy.
 * The arguments are port, database, slot, publication, number of changes and warehouse.
 */
@SuppressWarnings("deprecation") // The source that needs no snapshot of its own.
public final class Peer {
  // Flink serializes its functions, so only a static field is shared with them.
  private static final CountDownLatch ALL_READ = new CountDownLatch(1);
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
                "restart-strategy.type", "none",
                "rest.bind-address", "127.0.0.1",
                "rest.bind-port", "0",
                "jobmanager.bind-host", "127.0.0.1",
                "taskmanager.bind-host", "127.0.0.1"));
    Table table = loader(arguments[5]).loadTable();
    table.updateProperties().set("flink.max-continuous-empty-commits", "1").commit();
    long expected = Long.parseLong(arguments[4]);
    StreamExecutionEnvironment job = new StreamExecutionEnvironment(settings);
    DataStream<RowData> changes =
        job.addSource(source(arguments, FlinkSchemaUtil.convert(table.schema())))
            .filter(row -> count(row, expected));
    FlinkSink.forRowData(changes)
        .tableLoader(loader(arguments[5]))
        .upsert(true)
        .equalityFieldColumns(List.of("c0"))
        .append();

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
    awaitCommit(table, checkpoint(cluster, id));
    System.out.println("peer: done " + keySum);
  }

  /** The sink closes the loader that it is given, so each user needs its own. */
  private static TableLoader loader(String warehouse) {
    org.apache.hadoop.conf.Configuration hadoop = new org.apache.hadoop.conf.Configuration();
    hadoop.set("fs.file.impl", PlainFiles.class.getName());
    hadoop.set("fs.file.impl.disable.cache", "true");
    Map<String, String> catalog =
        Map.of(
            "uri",
            "jdbc:sqlite:" + warehouse + "/catalog.db?busy_timeout=30000",
            "warehouse",
            "file:" + warehouse);
    TableLoader loader =
        TableLoader.fromCatalog(
            CatalogLoader.custom("icewake", catalog, hadoop, "org.apache.iceberg.jdbc.JdbcCatalog"),
            TableIdentifier.of("public", "t0"));
    loader.open();
    return loader;
  }

  private static SourceFunction<RowData> source(String[] arguments, RowType type) {
    Properties debezium = new Properties();
    debezium.put("publication.name", arguments[3]);
    debezium.put("snapshot.mode", "never");
    debezium.put("max.batch.size", "8192");
    debezium.put("max.queue.size", "32768");
    debezium.put("poll.interval.ms", "20");
    debezium.put("tombstones.on.delete", "false");
    return PostgreSQLSource.<RowData>builder()
        .hostname("127.0.0.1")
        .port(Integer.parseInt(arguments[0]))
        .database(arguments[1])
        .slotName(arguments[2])
        .username("postgres")
        .password(System.getenv("PGPASSWORD"))
        .tableList("public.t0")
        .decodingPluginName("pgoutput")
        .debeziumProperties(debezium)
        .deserializer(
            RowDataDebeziumDeserializeSchema.newBuilder()
                .setPhysicalRowType(type)
                .setResultTypeInfo(InternalTypeInfo.of(type))
                .setChangelogMode(DebeziumChangelogMode.UPSERT)
                .build())
        .build();
  }

  private static boolean count(RowData row, long expected) {
    keySum += row.getLong(0);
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
      Map<String, String> summary = table.currentSnapshot().summary();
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

  /** Spares Flink the checksum files, and the chmod that Hadoop would start for each new file. */
  public static final class PlainFiles extends org.apache.hadoop.fs.RawLocalFileSystem {
    @Override
    public void setPermission(
        org.apache.hadoop.fs.Path path, org.apache.hadoop.fs.permission.FsPermission permission) {}
  }
}
