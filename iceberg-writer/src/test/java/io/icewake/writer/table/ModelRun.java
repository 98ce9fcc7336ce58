package io.icewake.writer.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.index.IndexOptions;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import io.icewake.writer.WriterStats;
import io.icewake.writer.files.FileCache;
import io.icewake.writer.table.Model.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * Plays one seeded schedule on a writer and on a plain map, and compares them after each commit.
 */
final class ModelRun implements AutoCloseable {
  enum Key {
    INTEGER,
    COMPOSITE,
    FLOAT,
    NONE
  }

  /**
   * One schedule's settings.
   *
   * @param keys how many keys there can be
   */
  record Setup(
      long seed,
      DeleteStrategy strategy,
      int formatVersion,
      TableMode mode,
      Key key,
      boolean partitioned,
      long indexBytes,
      IndexOptions.Mode synopses,
      int keys,
      int steps) {}

  static final int STATUS = 10;
  static final int COUNT = 11;
  private static final int BODY = 12;

  final TableFixture bench = new TableFixture();

  /** How often each thing happened. */
  final Map<String, Long> seen = new TreeMap<>();

  /** Runs after each commit has been checked. */
  Runnable afterCommit = () -> {};

  private final Setup setup;
  private final Random random;
  private final List<Column> keyColumns;
  Model model;
  private Model committed;
  private int lastColumn = BODY;
  int lastSerial;

  /** Whether the open commit has all the old rows in new files. */
  boolean carriesRows;

  ModelRun(Setup setup) {
    bench.cache = FileCache.OF_PROCESS;
    this.setup = setup;
    this.random = new Random(setup.seed());
    this.keyColumns =
        switch (setup.key()) {
          case INTEGER -> List.of(TableFixture.ID);
          case COMPOSITE ->
              List.of(new Column(2, "shop.name", Types.StringType.get()), TableFixture.ID);
          case FLOAT -> List.of(new Column(3, "weight", Types.DoubleType.get()));
          case NONE -> List.of();
        };
    model = new Model(keyColumns);
    model.columns.add(new Column(STATUS, "status", Types.StringType.get()));
    model.columns.add(new Column(COUNT, "count", Types.IntegerType.get()));
    model.columns.add(new Column(BODY, "body", Types.StringType.get()));
    bench.options =
        new WriterOptions("shop", 1, setup.formatVersion(), setup.strategy())
            .withSizes(48 << 10, 8 << 10);
    bench.budget =
        new IndexBudget(setup.indexBytes(), new IndexOptions(setup.synopses(), setup.synopses()));
    bench.mode = setup.mode();
    bench.partitionBy = setup.partitioned() ? List.of("status") : List.of();
  }

  void run() {
    ModelRepairs repairs = new ModelRepairs(this, setup, random);
    bench.reopen();
    repairs.load();
    commit();
    ModelMaintenance upkeep = new ModelMaintenance(bench, setup.seed(), this::note);
    for (int step = 0; step < setup.steps(); step++) {
      upkeep.step();
      int choice = random.nextInt(118);
      if (choice < 40) {
        changes();
      } else if (choice < 60) {
        changes();
        note("spills", 1);
        bench.writer.spill();
      } else if (choice < 78) {
        commit();
      } else if (choice < 84) {
        restart();
      } else if (choice < 90) {
        reshape();
      } else if (choice < 93) {
        repairs.load();
      } else if (choice < 95) {
        truncate();
      } else if (choice < 100) {
        compactElsewhere();
      } else {
        repairs.step();
      }
    }
    commit();
    upkeep.overtake(
        () -> {
          changes();
          commit();
        });
    upkeep.end();
    changes();
    commit();
    restart();
  }

  private void changes() {
    for (int left = 1 + random.nextInt(random.nextBoolean() ? 5 : setup.keys() / 3);
        left > 0;
        left--) {
      int key = pick();
      Values old = model.live.get(key);
      if (old == null) {
        insert(key);
      } else if (random.nextInt(5) == 0) {
        bench.delete(model.array(logged(key)));
        model.record("delete", logged(key));
        model.remove(key);
      } else {
        update(key, old);
      }
    }
  }

  private void insert(int key) {
    Values row = fresh(key);
    bench.insert(model.array(row));
    model.put(setup.key() == Key.NONE ? ++lastSerial : key, row);
    model.record("insert", row);
  }

  private void update(int key, Values old) {
    int other = pick();
    boolean moves =
        setup.key() != Key.NONE && random.nextInt(3) == 0 && !model.live.containsKey(other);
    int newKey = moves ? other : key;
    Values row = fresh(newKey);
    Values sent = row;
    if (random.nextInt(3) == 0) {
      sent = row.with(BODY, Unchanged.VALUE);
      row = row.with(BODY, old.byColumn().get(BODY));
    }
    boolean withBefore = moves || setup.key() == Key.NONE || random.nextBoolean();
    bench.move(withBefore ? model.array(logged(key)) : null, model.array(sent));
    if (moves) {
      model.record("delete", logged(key));
      model.remove(key);
    }
    model.put(newKey, row);
    model.record(moves ? "insert" : "update", row);
  }

  /** A few keys are picked far more often than the rest. */
  private int pick() {
    int key = random.nextInt(random.nextInt(4) == 0 ? 8 : setup.keys());
    return setup.key() == Key.NONE ? lastSerial - key + setup.keys() / 4 : key;
  }

  /** What the log says of an old row. */
  private Values logged(int key) {
    return setup.key() == Key.NONE ? model.live.get(key) : keyOf(key);
  }

  Values keyOf(int key) {
    double weight = key == 0 ? Double.NaN : key / 3.0;
    // The index packs serial numbers, and cannot pack scattered ones.
    int id = setup.seed() % 3 == 0 ? key : key * 0x9E3779B1;
    return new Values(Map.of(1, id, 2, "é" + key % 7, 3, weight));
  }

  Values fresh(int key) {
    Values row = keyOf(key);
    for (Column column : model.columns.subList(keyColumns.size(), model.columns.size())) {
      int number = random.nextInt(column.id() == STATUS || column.id() > BODY ? 3 : 100);
      Object value =
          column.type().typeId() == Type.TypeID.STRING ? "text " + number : (Object) number;
      row = row.with(column.id(), number == 0 ? null : value);
    }
    return row;
  }

  private void truncate() {
    bench.writer.apply(new RowChange.Truncate(), 0);
    List.copyOf(model.live.keySet()).forEach(model::remove);
    model.record("truncate", new Values(Map.of()));
    note("truncates", 1);
    carriesRows = true;
  }

  private void reshape() {
    changeColumns();
    assertThat(bench.writer.reshape(shape())).isTrue();
    note("reshapes", 1);
  }

  void changeColumns() {
    List<Column> columns = model.columns;
    int at = random.nextInt(columns.size());
    Column column = columns.get(at);
    Column last = columns.get(columns.size() - 1);
    switch (random.nextInt(4)) {
      case 0 -> addColumn();
      case 1 -> columns.removeIf(each -> each.id() > BODY && each.equals(last));
      case 2 -> {
        columns.set(at, new Column(column.id(), last.name(), column.type()));
        columns.set(columns.size() - 1, new Column(last.id(), column.name(), last.type()));
      }
      default ->
          columns.replaceAll(
              each ->
                  each.type().typeId() == Type.TypeID.INTEGER && random.nextBoolean()
                      ? new Column(each.id(), each.name(), Types.LongType.get())
                      : each);
    }
  }

  /** Returns the column's id. */
  int addColumn() {
    model.columns.add(new Column(++lastColumn, unusedName(), Types.IntegerType.get()));
    return lastColumn;
  }

  private String unusedName() {
    List<String> taken = model.columns.stream().map(Column::name).toList();
    return Stream.iterate("x", name -> name + "x")
        .filter(name -> !taken.contains(name))
        .findFirst()
        .orElseThrow();
  }

  private void compactElsewhere() {
    String hidden = bench.table().currentSnapshot().summary().get("total-equality-deletes");
    if (carriesRows && setup.mode() == TableMode.SOFT_DELETE && !hidden.equals("0")) {
      // The count of rows would fall, which the writer takes for a delete, and so gives up.
      commit();
    }
    OtherEngine engine = new OtherEngine(bench);
    for (int left = 1 + random.nextInt(2); left > 0; left--) {
      engine.compact();
    }
    if (random.nextBoolean()) {
      engine.expire();
    }
    note("foreign rewrites", 1);
  }

  void restart() {
    WriterStats stats = bench.writer.stats();
    note("position deletes", stats.positionDeletes());
    note("equality deletes", stats.equalityDeletes());
    note("deletes avoided", stats.deletesAvoided());
    note("index hits", stats.indexHits());
    note("index misses", stats.indexMisses());
    if (setup.key() == Key.INTEGER || setup.key() == Key.COMPOSITE) {
      // Where an equality delete is allowed, these are rows forgotten within their own commit.
      note("rows looked up", stats.positionDeletes() - stats.indexHits());
    }
    model = committed.copy();
    if (setup.partitioned()) {
      bench.partitionBy = anyPartitioning();
    }
    bench.reopen(shape());
  }

  private List<String> anyPartitioning() {
    return switch (random.nextInt(4)) {
      case 0 -> List.of();
      case 1 -> List.of(nameOf(STATUS));
      case 2 -> List.of("truncate(50, " + nameOf(COUNT) + ")");
      default -> List.of("bucket(2, " + nameOf(COUNT) + ")", "truncate(4, " + nameOf(STATUS) + ")");
    };
  }

  private String nameOf(int id) {
    return model.columns.stream()
        .filter(column -> column.id() == id)
        .findFirst()
        .orElseThrow()
        .name();
  }

  void commit() {
    bench.commit();
    committed = model.copy();
    carriesRows = false;
    List<String> names = new ArrayList<>(model.columns.stream().map(Column::name).toList());
    if (setup.mode() != TableMode.MIRROR) {
      names.add(setup.mode() == TableMode.HISTORY ? "_op" : "_deleted");
    }
    List<List<Object>> expected = model.expected(setup.mode());
    if (setup.mode() == TableMode.HISTORY) {
      names.add("_sequence");
      Map<Object, List<Object>> bySequence = new TreeMap<>();
      List<List<Object>> rows = bench.rows(names);
      rows.forEach(row -> bySequence.put(row.get(row.size() - 1), row.subList(0, row.size() - 1)));
      assertThat(rows).hasSize(expected.size());
      assertThat(model.normalised(bySequence.values())).isEqualTo(model.normalised(expected));
    } else {
      assertThat(difference(bench.rows(names), expected)).as("surplus and missing rows").isEmpty();
    }
    assertThat(bench.writer.hasChanges()).isFalse();
    assertThat(bench.writer.stats().rows()).isGreaterThanOrEqualTo(expected.size());
    for (FileScanTask task : bench.tasks()) {
      assertThat(
              task.deletes().stream()
                  .filter(file -> file.content() == FileContent.POSITION_DELETES))
          .hasSizeLessThanOrEqualTo(1);
    }
    afterCommit.run();
  }

  private static Map<List<Object>, Integer> difference(
      List<List<Object>> actual, List<List<Object>> expected) {
    Map<List<Object>, Integer> counts = new HashMap<>();
    actual.forEach(row -> counts.merge(row, 1, Integer::sum));
    expected.forEach(row -> counts.merge(row, -1, Integer::sum));
    counts.values().removeIf(count -> count == 0);
    return counts;
  }

  TableShape shape() {
    return new TableShape(model.columns, IntStream.range(0, keyColumns.size()).boxed().toList());
  }

  void note(String event, long times) {
    seen.merge(event, times, Long::sum);
  }

  @Override
  public void close() {
    bench.close();
  }
}
