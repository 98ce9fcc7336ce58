package io.icewake.writer.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.writer.Column;
import io.icewake.writer.Load;
import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.feed.Point;
import io.icewake.writer.files.FileCache;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.retention.ManualClock;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;

/** One table in memory, with its settings, its writer and Iceberg's own reader. */
final class TableFixture implements AutoCloseable {
  static final TableIdentifier NAME = TableIdentifier.of("shop", "items");
  static final Column ID = new Column(1, "id", Types.IntegerType.get());
  static final Column VALUE = new Column(2, "v", Types.StringType.get());
  static final TableShape SHAPE = keyed(ID, VALUE);

  final FakeCatalog catalog = new FakeCatalog();
  final ManualClock clock = new ManualClock();
  MaintenanceOptions limits = new MaintenanceOptions(Duration.ofMinutes(10), 1000, 8 << 20);
  WriterOptions options = new WriterOptions("shop", 1, 2, DeleteStrategy.ADAPTIVE);
  IndexBudget budget = new IndexBudget(64 << 20);

  /** None, so that a test sees each read that the writer makes. */
  FileCache cache = new FileCache(0);

  TableMode mode = TableMode.MIRROR;
  List<String> partitionBy = List.of();
  Map<String, String> properties = Map.of();
  TableWriter writer;
  boolean expiredElsewhere;
  private int position;

  static TableShape keyed(Column... columns) {
    return new TableShape(List.of(columns), List.of(0));
  }

  static Object[] row(Object... values) {
    return values;
  }

  static List<Object> values(Object... values) {
    return Arrays.asList(values);
  }

  void use(DeleteStrategy strategy, int formatVersion) {
    options = new WriterOptions("shop", options.epoch(), formatVersion, strategy);
  }

  /** Another writer, beside the bench's own. */
  TableWriter open() {
    return new TableWriters(catalog, options, budget, clock, cache)
        .open(NAME, new TableOptions("public.items", mode, partitionBy, properties));
  }

  TableWriter reopen() {
    if (writer != null) {
      writer.close();
    }
    writer = open();
    return writer;
  }

  void reopen(TableShape shape) {
    assertThat(reopen().reshape(shape)).isTrue();
  }

  /** Creates the table with these rows. */
  void start(TableShape shape, Object[]... rows) {
    reopen();
    load(shape, rows);
    commit();
  }

  void load(TableShape shape, Object[]... rows) {
    finish(writer.load(shape, Instant.EPOCH), rows);
  }

  static void addPart(Load load, Object[]... rows) {
    try (Load.Part part = load.part(1 << 20)) {
      Arrays.stream(rows).forEach(part::add);
      part.finish();
    }
  }

  /** Ends a copy with one more part, and returns its differences. */
  static long finish(Load load, Object[]... rows) {
    addPart(load, rows);
    load.finish();
    return load.differences();
  }

  /** The present rows, as the writer finds them. */
  List<List<Object>> scan(Slice slice) {
    List<List<Object>> rows = new ArrayList<>();
    assertThat(writer.scan(slice, row -> rows.add(values(row)))).isTrue();
    return rows;
  }

  /** Commits, and returns what the change feed has for that: each change's op and its last row. */
  List<String> commitAndReadFeed() {
    Point before = new Point.Id(table().currentSnapshot().snapshotId());
    commit();
    List<String> changes = new ArrayList<>();
    for (ChangeSet set : new ChangeFeed(table(), 8 << 20).commits(before, Point.Edge.LATEST)) {
      set.forEach(
          change ->
              changes.add(
                  change.op() + " " + Objects.requireNonNullElse(change.after(), change.before())));
    }
    return changes;
  }

  /** A history's rows in order, each with its {@code _op} and then these columns. */
  List<List<Object>> events(String... columns) {
    return rows(Stream.concat(Stream.of("_sequence", "_op"), Stream.of(columns)).toList()).stream()
        .sorted(Comparator.comparing(row -> (Long) row.get(0)))
        .map(row -> row.subList(1, row.size()))
        .toList();
  }

  Set<String> liveDataFiles() {
    return tasks().stream().map(task -> task.file().location()).collect(Collectors.toSet());
  }

  void insert(Object... row) {
    writer.apply(new RowChange.Insert(row), 0);
  }

  void update(Object... row) {
    writer.apply(new RowChange.Update(null, row), 0);
  }

  void move(Object[] before, Object... row) {
    writer.apply(new RowChange.Update(before, row), 0);
  }

  void delete(Object... before) {
    writer.apply(new RowChange.Delete(before), 0);
  }

  Stamp commit() {
    return writer.commit("at " + ++position, Map.of());
  }

  /** Does all the maintenance that is due, and returns the number of jobs. */
  int maintain(boolean thorough) {
    for (int jobs = 0; jobs < 1000; jobs++) {
      MaintenanceJob job = writer.planMaintenance(limits, thorough).orElse(null);
      if (job == null) {
        return jobs;
      }
      job.run(() -> {});
      writer.finishMaintenance(job);
    }
    throw new AssertionError("Maintenance does not end");
  }

  /** The data and delete files that any snapshot needs. */
  Set<String> namedFiles() {
    Set<String> named = new HashSet<>();
    Table table = table();
    for (Snapshot snapshot : table.snapshots()) {
      for (FileScanTask task :
          all(table.newScan().useSnapshot(snapshot.snapshotId()).planFiles())) {
        named.add(task.file().location());
        task.deletes().forEach(file -> named.add(file.location()));
      }
    }
    return named;
  }

  Table table() {
    return catalog.loadTable(NAME);
  }

  List<List<Object>> rows() {
    return records(table()).stream()
        .map(
            record ->
                IntStream.range(0, record.struct().fields().size()).mapToObj(record::get).toList())
        .toList();
  }

  /** The named columns alone. */
  List<List<Object>> rows(List<String> columns) {
    return records(table()).stream()
        .map(record -> columns.stream().map(record::getField).toList())
        .toList();
  }

  /** With dates and times as the numbers that the writer is given. */
  List<List<Object>> internalRows() {
    Table table = table();
    InternalRecordWrapper internal = new InternalRecordWrapper(table.schema().asStruct());
    return records(table).stream()
        .map(
            record ->
                IntStream.range(0, record.size())
                    .mapToObj(at -> internal.wrap(record).get(at, Object.class))
                    .toList())
        .toList();
  }

  List<FileScanTask> tasks() {
    return all(table().newScan().includeColumnStats().planFiles());
  }

  /** All the rows of one file, deleted or not. */
  List<List<Object>> contents(ContentFile<?> file, Schema schema) {
    List<List<Object>> rows = new ArrayList<>();
    try (RowReader reader = RowReader.open(catalog.io, file, schema)) {
      while (reader.next()) {
        rows.add(Arrays.asList(reader.row()));
      }
    }
    return rows;
  }

  /** The data and delete files in the store. */
  List<String> storedFiles() {
    return catalog.files.stream().filter(location -> location.contains("/data/")).toList();
  }

  static List<Record> records(Table table) {
    // The reader may append the columns that it needed for deletes.
    int width = table.schema().columns().size();
    return all(IcebergGenerics.read(table).build()).stream()
        .map(
            read -> {
              Record record = GenericRecord.create(table.schema());
              IntStream.range(0, width).forEach(i -> record.set(i, read.get(i)));
              return record;
            })
        .toList();
  }

  static <T> List<T> all(CloseableIterable<T> items) {
    try (items) {
      List<T> list = new ArrayList<>();
      items.forEach(list::add);
      return list;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    if (writer != null) {
      writer.close();
    }
    catalog.close();
  }
}
