package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.concurrent.ThreadWorkers;
import io.icewake.concurrent.Workers;
import io.icewake.testing.SimulatedClock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.sink.ErrantRecordReporter;

/** A source, a topic, a catalog and the workers between them, all in memory and on one clock. */
final class FakeCluster implements AutoCloseable {
  static final TableIdentifier TABLE = TableIdentifier.of("public", "items");

  final FakeBrokers brokers = new FakeBrokers();
  final FakeTopic topic;
  final FakeSource source;
  final SimulatedClock clock = new SimulatedClock();
  final Map<String, String> properties = new HashMap<>();
  final List<FakeWorker> workers = new ArrayList<>();

  /** Each runs in place of one commit to the table, which it is given to perform or not. */
  final Deque<Consumer<Runnable>> aroundCommits = new ArrayDeque<>();

  final InMemoryCatalog catalog = new InterceptedCatalog();
  ErrantRecordReporter reporter;
  Duration patience = Duration.ofMinutes(5);

  /** Whether the tasks that start from now on have real threads. */
  boolean threads;

  /** Whether the inboxes' work waits for {@link #work}, instead of being done at once. */
  boolean lagging;

  private final List<Runnable> inboxWork = new ArrayList<>();

  FakeCluster(int partitions) {
    topic = new FakeTopic(FakeTopic.NAME, partitions, clock);
    brokers.topics.put(FakeTopic.NAME, topic);
    source = new FakeSource(topic);
    catalog.initialize("sink", Map.of("warehouse", "memory://" + UUID.randomUUID()));
    properties.put("name", "shop");
    properties.put("kafka.bootstrap.servers", "unused");
    properties.put("target.warehouse", "/unused");
  }

  FakeWorker start(int... partitions) {
    IcewakeSinkTask task = new IcewakeSinkTask(this::services, patience);
    FakeWorker worker = new FakeWorker(task, brokers, reporter);
    task.start(properties);
    workers.add(worker);
    worker.assign(Arrays.stream(partitions).mapToObj(FakeTopic::partition).toList());
    return worker;
  }

  SinkServices services(SinkSettings settings) {
    return new SinkServices(
        settings, () -> catalog, brokers, threads ? new ThreadWorkers() : new AtOnce(), clock);
  }

  /** Adds a table with a topic of one partition. */
  FakeSource addTable(String name) {
    FakeTopic other = new FakeTopic(partitionOf(name).topic(), 1, clock);
    brokers.topics.put(partitionOf(name).topic(), other);
    FakeSource added = new FakeSource(other);
    added.table = name;
    return added;
  }

  static TopicPartition partitionOf(String table) {
    return new TopicPartition("shop.public." + table, 0);
  }

  /** With no last commit. */
  void kill(FakeWorker worker) {
    workers.remove(worker);
    worker.task.stop();
  }

  /** Lets these workers read all that there is, and commit it. */
  void run(FakeWorker... some) {
    for (int round = 0; round < 4; round++) {
      for (FakeWorker worker : some) {
        for (int poll = 0; poll < 3; poll++) {
          worker.poll(Integer.MAX_VALUE);
        }
      }
      clock.advance(Duration.ofSeconds(21));
      Arrays.stream(some).forEach(worker -> worker.poll(Integer.MAX_VALUE));
    }
  }

  /** Does the next piece of work of one of the inboxes that have any. */
  void work(Random random) {
    if (!inboxWork.isEmpty()) {
      inboxWork.remove(random.nextInt(inboxWork.size())).run();
    }
  }

  void finishWork() {
    while (!inboxWork.isEmpty()) {
      inboxWork.remove(0).run();
    }
  }

  void runAll() {
    run(workers.toArray(FakeWorker[]::new));
  }

  Table table() {
    return catalog.loadTable(TABLE);
  }

  List<Record> records() {
    return all(IcebergGenerics.read(table()).build());
  }

  List<Record> records(String table) {
    return all(
        IcebergGenerics.read(catalog.loadTable(TableIdentifier.of("public", table))).build());
  }

  List<String> columns() {
    return table().schema().columns().stream().map(field -> field.name()).toList();
  }

  /** Compares the live rows, or the deleted ones of a soft-delete table. */
  void assertRows(Map<Integer, Map<String, Object>> expected, boolean deleted) {
    List<String> names = columns();
    List<String> found = new ArrayList<>();
    for (Record record : records()) {
      if (Boolean.TRUE.equals(record.getField("_deleted")) == deleted) {
        Map<String, Object> row = new HashMap<>();
        names.forEach(name -> row.put(name, record.getField(name)));
        found.add(text(row));
      }
    }
    assertThat(found)
        .containsExactlyInAnyOrderElementsOf(
            expected.values().stream().map(FakeCluster::text).toList());
  }

  void assertMirrored() {
    assertRows(source.rows, false);
  }

  /** Rewrites all data files into one, as another engine would. */
  void compactElsewhere() {
    Table table = table();
    List<Record> rows = records();
    if (rows.isEmpty()) {
      return;
    }
    DataWriter<Record> writer =
        new GenericFileWriterFactory.Builder(table)
            .build()
            .newDataWriter(
                OutputFileFactory.builderFor(table, 0, 0).build().newOutputFile(),
                table.spec(),
                null);
    try (writer) {
      writer.write(rows);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    RewriteFiles rewrite =
        table.newRewrite().validateFromSnapshot(table.currentSnapshot().snapshotId());
    List<DataFile> old = all(table.newScan().planFiles()).stream().map(FileScanTask::file).toList();
    old.forEach(rewrite::deleteFile);
    rewrite.addFile(writer.toDataFile()).commit();
  }

  @Override
  public void close() {
    List.copyOf(workers).forEach(this::kill);
  }

  private static String text(Map<String, Object> row) {
    Map<String, Object> sorted = new TreeMap<>(row);
    sorted.remove("_deleted");
    sorted.values().removeIf(value -> value == null);
    return sorted.toString().replace(FakeSource.LARGE, "...");
  }

  private static <T> List<T> all(CloseableIterable<T> items) {
    try (items) {
      List<T> list = new ArrayList<>();
      items.forEach(list::add);
      return list;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private final class InterceptedCatalog extends InMemoryCatalog {
    @Override
    protected TableOperations newTableOps(TableIdentifier name) {
      TableOperations real = super.newTableOps(name);
      return (TableOperations)
          Proxy.newProxyInstance(
              getClass().getClassLoader(),
              new Class<?>[] {TableOperations.class},
              (proxy, method, arguments) -> {
                if (method.getName().equals("commit")
                    && name.equals(TABLE)
                    && !aroundCommits.isEmpty()) {
                  aroundCommits
                      .remove()
                      .accept(
                          () ->
                              real.commit(
                                  (TableMetadata) arguments[0], (TableMetadata) arguments[1]));
                  return null;
                }
                try {
                  return method.invoke(real, arguments);
                } catch (InvocationTargetException e) {
                  throw e.getCause();
                }
              });
    }

    /** It outlives each task. */
    @Override
    public void close() {}
  }

  /** A job is still handed over only at the task's next step, so changes come between. */
  private final class AtOnce implements Workers {
    @Override
    public void apply(Runnable task) {
      if (lagging) {
        inboxWork.add(task);
      } else {
        task.run();
      }
    }

    /** A lagging inbox outlasts the patience of a rebalance or a stop. */
    @Override
    public void await(CompletableFuture<?> work, Duration timeout) {}

    @Override
    public <T> CompletableFuture<T> inBackground(Supplier<T> work) {
      return CompletableFuture.supplyAsync(work, Runnable::run);
    }

    @Override
    public void inParallel(List<? extends Runnable> tasks, int threads) {
      tasks.forEach(Runnable::run);
    }

    @Override
    public void rest(Duration time) {}

    @Override
    public void close() {}
  }
}
