package io.icewake.writer.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.Column;
import io.icewake.writer.Load;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.table.Model.Values;
import io.icewake.writer.table.ModelRun.Key;
import io.icewake.writer.table.ModelRun.Setup;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The steps of a {@link ModelRun} that replace rows: slices, copies in legs, and fills. */
final class ModelRepairs {
  private final ModelRun run;
  private final TableFixture bench;
  private final Setup setup;
  private final Random random;
  private final boolean keyed;
  private final boolean history;
  private long seconds;

  ModelRepairs(ModelRun run, Setup setup, Random random) {
    this.run = run;
    this.bench = run.bench;
    this.setup = setup;
    this.random = random;
    this.keyed = setup.key() != Key.NONE;
    this.history = setup.mode() == TableMode.HISTORY;
  }

  void step() {
    switch (random.nextInt(7)) {
      case 0 -> fill();
      case 1 -> scan();
      case 2, 3 -> load();
      default -> replace();
    }
  }

  private boolean canTell() {
    return keyed || !history || !run.model.hasUpdates();
  }

  private void fill() {
    int column = run.addColumn();
    assertThat(bench.writer.reshape(run.shape())).isTrue();
    bench.writer.fill(Map.of(column, 7));
    run.model.fill(column, 7, keyed);
    run.note("fills", 1);
    run.carriesRows = true;
  }

  private void scan() {
    Slice slice = anySlice();
    List<List<Object>> rows = new ArrayList<>();
    assertThat(bench.writer.scan(slice, row -> rows.add(Arrays.asList(row)))).isEqualTo(canTell());
    if (canTell()) {
      assertThat(counted(rows.stream()))
          .isEqualTo(counted(run.model.live.values().stream().filter(in(slice)).map(this::list)));
    }
  }

  private void replace() {
    Slice slice = anySlice();
    Slice archived = random.nextInt(3) == 0 ? anySlice() : Slice.none();
    Map<Integer, Values> source = random.nextInt(5) == 0 ? Map.of() : drifted();
    List<Object[]> rows = source.values().stream().map(run.model::array).toList();
    if (random.nextInt(4) == 0) {
      bench.writer.markGap(Instant.EPOCH);
      run.model.record("gap", new Values(Map.of()));
    }
    OptionalLong count = bench.writer.replace(slice, archived, rows, Instant.EPOCH);
    assertThat(count.isPresent()).isEqualTo(canTell());
    if (count.isPresent()) {
      assertThat(count).hasValue(follow(source, slice, archived, true));
      run.note("rows replaced", count.getAsLong());
    }
  }

  /** Copies in up to three legs. Some keys are read out of date or twice, and are then patched. */
  void load() {
    boolean first = seconds == 0;
    boolean narrows = !first && canTell();
    Slice slice = narrows && random.nextInt(4) == 0 ? anySlice() : Slice.all();
    Slice archived = narrows && random.nextInt(3) == 0 ? anySlice() : Slice.none();
    boolean gap = !first && random.nextBoolean();
    boolean wasEmpty = run.model.expected(setup.mode()).isEmpty();
    List<Integer> before = run.model.columns.stream().map(Column::id).toList();
    Map<Integer, Values> source = drifted();
    Map<Integer, Object> defaults = new HashMap<>();
    int legs = 1 + random.nextInt(3);
    String kept = null;
    Load load;
    for (int leg = 0; ; leg++) {
      load = bench.writer.load(run.shape(), Instant.ofEpochSecond(++seconds), slice, archived);
      assertThat(kept == null || load.reuse(kept, defaults)).isTrue();
      if (gap) {
        load.markGap();
      }
      readLeg(load, source, leg, legs);
      if (leg == legs - 1) {
        break;
      }
      kept = load.keep().orElseThrow();
      load.suspend();
      run.note("legs", 1);
      if (!first && leg == 0 && random.nextBoolean()) {
        run.commit();
        if (random.nextBoolean()) {
          run.restart();
        }
      }
      if (random.nextInt(4) == 0) {
        int column = run.addColumn();
        defaults.put(column, 5);
        source.replaceAll((key, row) -> row.with(column, 5));
      } else if (random.nextInt(3) == 0 && !(first && setup.partitioned())) {
        // Until a table exists, a swap of names would give it another partition column.
        run.changeColumns();
      }
    }
    load.finish();
    boolean losesColumn = !run.model.columns.stream().map(Column::id).toList().containsAll(before);
    boolean mayBeWhole =
        first
            || wasEmpty
            || !canTell()
            || setup.mode() == TableMode.MIRROR
            || (losesColumn && !history);
    assertThat(load.differences() >= 0 || mayBeWhole).as("only differences are written").isTrue();
    loaded(load.differences(), source, slice, archived, gap, wasEmpty);
  }

  private void loaded(
      long differences,
      Map<Integer, Values> source,
      Slice slice,
      Slice archived,
      boolean gap,
      boolean wasEmpty) {
    if (gap) {
      run.model.record("gap", new Values(Map.of()));
    }
    long expected = follow(source, slice, archived, differences >= 0);
    if (differences >= 0) {
      assertThat(differences).isEqualTo(expected);
    } else if (run.model.live.isEmpty() && !wasEmpty) {
      run.model.record("truncate", new Values(Map.of()));
    } else {
      run.model.recordUnordered(
          run.model.live.values().stream().map(row -> Map.entry("copy", row)).toList());
    }
    run.carriesRows |= differences < 0;
    run.note(differences < 0 ? "whole loads" : "differential loads", 1);
  }

  private void readLeg(Load load, Map<Integer, Values> source, int leg, int legs) {
    Set<Integer> all = new TreeSet<>(source.keySet());
    all.addAll(run.model.live.keySet());
    // An earlier leg's patch has a wrong row for the key, and the last leg's has the right one.
    Predicate<Integer> changes = key -> keyed && legs > 1 && key % 4 == 1;
    try (Load.Part part = load.part(64 << 10)) {
      for (int key : all) {
        if (changes.test(key)) {
          part.add(run.model.array(run.fresh(key)));
        } else if (source.containsKey(key) && Math.floorMod(key, legs) == leg) {
          part.add(run.model.array(source.get(key)));
        }
      }
      part.finish();
    }
    if (keyed && legs > 1) {
      try (Load.Patch patch = load.patch(64 << 10)) {
        for (int key : all.stream().filter(changes).toList()) {
          Values row =
              leg == legs - 1 ? source.get(key) : random.nextBoolean() ? run.fresh(key) : null;
          if (row == null) {
            patch.remove(run.model.array(run.keyOf(key)));
          } else {
            patch.put(run.model.array(row));
          }
        }
        patch.finish();
      }
    }
  }

  /** The model's rows after changes that the writer has not heard of. */
  private Map<Integer, Values> drifted() {
    Map<Integer, Values> source = new TreeMap<>(run.model.live);
    source.keySet().removeIf(key -> random.nextInt(10) == 0);
    boolean many = source.isEmpty() || random.nextInt(3) == 0;
    for (int left = setup.keys() / (many ? 2 : 15); left > 0; left--) {
      int key = random.nextInt(setup.keys());
      source.put(keyed ? key : ++run.lastSerial, run.fresh(key));
    }
    return source;
  }

  /** Replaces a slice of the model, and returns the number of differences. */
  private long follow(Map<Integer, Values> source, Slice slice, Slice archived, boolean records) {
    Model model = run.model;
    Map<Integer, Values> incoming = new TreeMap<>(source);
    incoming.values().removeIf(in(slice).negate());
    Map<Object, Deque<Integer>> equal = new HashMap<>();
    incoming.forEach(
        (key, row) ->
            equal.computeIfAbsent(keyed ? key : list(row), k -> new ArrayDeque<>()).add(key));
    List<Map.Entry<String, Values>> events = new ArrayList<>();
    Predicate<Values> removable = in(slice.without(archived));
    for (Map.Entry<Integer, Values> old : new TreeMap<>(model.live).entrySet()) {
      Object identity = keyed ? old.getKey() : list(old.getValue());
      Integer match = equal.getOrDefault(identity, new ArrayDeque<>()).poll();
      if (match == null && removable.test(old.getValue())) {
        events.add(Map.entry("delete", keyed ? run.keyOf(old.getKey()) : old.getValue()));
        model.remove(old.getKey());
      } else if (match != null && list(incoming.get(match)).equals(list(old.getValue()))) {
        incoming.remove(match);
      }
    }
    incoming.forEach(
        (key, row) -> {
          events.add(Map.entry(keyed && model.live.containsKey(key) ? "update" : "insert", row));
          model.put(keyed ? key : ++run.lastSerial, row);
        });
    if (records) {
      model.recordUnordered(events);
    }
    return events.size();
  }

  private Slice anySlice() {
    int from = random.nextInt(70);
    Slice counts = new Slice.Range(List.of(ModelRun.COUNT), List.of(from), List.of(from + 30));
    Slice status =
        new Slice.Values(
            List.of(ModelRun.STATUS),
            Set.of(Collections.singletonList(random.nextBoolean() ? null : "text 1")));
    List<Integer> key =
        run.shape().key().stream().map(at -> run.model.columns.get(at).id()).toList();
    if (keyed && random.nextBoolean()) {
      Supplier<List<Object>> tuple =
          () -> key.stream().map(run.keyOf(random.nextInt(setup.keys())).byColumn()::get).toList();
      return Slice.anyOf(
          List.of(
              new Slice.Range(key, tuple.get(), random.nextBoolean() ? List.of() : tuple.get()),
              new Slice.Values(key, Stream.generate(tuple).limit(9).collect(Collectors.toSet()))));
    }
    return List.of(Slice.all(), counts, status, counts.without(status)).get(random.nextInt(4));
  }

  private Predicate<Values> in(Slice slice) {
    Predicate<Object[]> test = slice.bind(run.shape());
    return row -> test.test(run.model.array(row));
  }

  private List<Object> list(Values row) {
    return Arrays.asList(run.model.array(row));
  }

  private static Map<List<Object>, Long> counted(Stream<List<Object>> rows) {
    return rows.collect(Collectors.groupingBy(row -> row, Collectors.counting()));
  }
}
