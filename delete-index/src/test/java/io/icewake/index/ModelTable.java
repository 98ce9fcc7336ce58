package io.icewake.index;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.synopsis.KeyHash;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** Plays a table's writer over plain lists, and checks every answer of the index against them. */
final class ModelTable {
  /** What a run must have reached to count. */
  enum Event {
    POSITION_IN_OPEN_COMMIT,
    POSITION_IN_EARLIER_COMMIT,
    ABSENT_WHEN_COMPLETE,
    ABSENT_WHEN_INCOMPLETE,
    EQUALITY_OF_A_ROW,
    EQUALITY_OF_NOTHING,
    LOOK_UP_IN_OPEN_COMMIT,
    LOOK_UP_IN_EARLIER_COMMIT,
    LOOK_UP_OF_NOTHING,
    EVICTION,
    HIDDEN_ROW_LOADED,
    HIDDEN_ROW_REMOVED,
    INDEXED_ROW_REMOVED,
    INDEXED_ROW_MOVED,
    FORGOTTEN_ROW_MOVED,
    ROW_DELETED_DURING_REWRITE,
    TRUNCATE
  }

  private enum State {
    LIVE,
    HIDDEN,
    DELETED
  }

  private static final class Row {
    final long id;
    long place;
    int commit;
    State state = State.LIVE;

    Row(long id) {
      this.id = id;
    }
  }

  private final IndexBudget budget;
  private final KeyKind kind;
  private final DeleteStrategy strategy;
  private final Random random;
  private final Set<Event> events;
  private final boolean sparse;
  private final Map<Long, List<Row>> live = new HashMap<>();
  private final Map<Integer, List<Row>> files = new LinkedHashMap<>();
  private final List<Integer> rewritten = new ArrayList<>();
  private final List<Row> rewrite = new ArrayList<>();
  private TableIndex index;
  private int nextFile;
  private int openFile = -1;
  private int commit;

  ModelTable(
      IndexBudget budget, KeyKind kind, DeleteStrategy strategy, Random random, Set<Event> events) {
    this.budget = budget;
    this.kind = kind;
    this.strategy = kind == KeyKind.MULTISET ? DeleteStrategy.POSITION : strategy;
    this.random = random;
    this.events = events;
    this.sparse = random.nextBoolean();
    this.index = budget.open(kind, strategy);
  }

  TableIndex index() {
    return index;
  }

  void write(long id) {
    if (kind != KeyKind.MULTISET) {
      delete(id);
    }
    if (openFile < 0 || files.get(openFile).size() == 700) {
      openFile = newFile(new ArrayList<>());
    }
    Row row = new Row(id);
    row.commit = commit;
    row.place = Place.of(openFile, files.get(openFile).size());
    files.get(openFile).add(row);
    rowsOf(id).add(row);
    index.put(high(id), low(id), row.place);
  }

  void delete(long id) {
    if (index.countChange(high(id), low(id))) {
      index.label(high(id), low(id), "row " + id);
    }
    long peeked = index.peek(high(id), low(id));
    boolean complete = index.isComplete();
    long decision = index.take(high(id), low(id));
    assertThat(decision).isEqualTo(peeked);
    List<Row> rows = rowsOf(id);
    if (decision >= 0) {
      Row row = files.get(Place.file(decision)).get((int) Place.row(decision));
      assertThat(rows.remove(row)).as("a place names a live row of its key").isTrue();
      row.state = State.DELETED;
      assertThat(row.commit == commit || strategy != DeleteStrategy.MIXED).isTrue();
      note(row.commit == commit, Event.POSITION_IN_OPEN_COMMIT, Event.POSITION_IN_EARLIER_COMMIT);
    } else if (decision == TableIndex.ABSENT) {
      assertThat(rows.size()).as("live rows of an absent key").isZero();
      note(complete, Event.ABSENT_WHEN_COMPLETE, Event.ABSENT_WHEN_INCOMPLETE);
    } else {
      assertThat(complete).as("a miss of a complete index").isFalse();
      deleteUnknown(decision, rows);
    }
  }

  private void deleteUnknown(long decision, List<Row> rows) {
    Row row = rows.isEmpty() ? null : rows.remove(random.nextInt(rows.size()));
    if (decision == TableIndex.EQUALITY) {
      assertThat(strategy).isNotEqualTo(DeleteStrategy.POSITION);
      note(row != null, Event.EQUALITY_OF_A_ROW, Event.EQUALITY_OF_NOTHING);
      if (row != null) {
        assertThat(row.commit).as("an equality delete reaches older rows only").isLessThan(commit);
        row.state = State.HIDDEN;
      }
    } else if (row == null) {
      events.add(Event.LOOK_UP_OF_NOTHING);
    } else {
      note(row.commit == commit, Event.LOOK_UP_IN_OPEN_COMMIT, Event.LOOK_UP_IN_EARLIER_COMMIT);
      remove(row);
    }
  }

  /** Deletes a row as a late look-up may, which can find one that is indexed. */
  void deleteFound(long id) {
    List<Row> rows = rowsOf(id);
    if (!rows.isEmpty()) {
      long keys = index.stats().keys();
      remove(rows.remove(rows.size() - 1));
      note(index.stats().keys() < keys, Event.INDEXED_ROW_REMOVED, null);
    }
  }

  void commit() {
    index.committed();
    commit++;
    openFile = -1;
    IndexStats stats = index.stats();
    note(stats.evictions() > 0, Event.EVICTION, null);
    if (strategy != DeleteStrategy.MIXED) {
      long physical = allRows().stream().filter(row -> row.state != State.DELETED).count();
      assertThat(stats.keys() + stats.forgotten()).isEqualTo(physical);
    }
  }

  void assertNoLiveKeyIsAbsent() {
    live.forEach(
        (id, rows) -> {
          if (!rows.isEmpty() && index.peek(high(id), low(id)) == TableIndex.ABSENT) {
            throw new AssertionError("Live key " + id + " is called absent");
          }
        });
  }

  void turnEqualityDeletesIntoPositions() {
    if (rewritten.isEmpty()) {
      allRows().stream().filter(row -> row.state == State.HIDDEN).forEach(this::remove);
    }
  }

  /** Starts a rewrite of some files, or hands over the one that was started. */
  void compact() {
    commit();
    if (rewritten.isEmpty()) {
      files.keySet().stream().filter(file -> random.nextInt(3) > 0).forEach(rewritten::add);
      for (int file : rewritten) {
        files.get(file).stream().filter(row -> row.state == State.LIVE).forEach(rewrite::add);
      }
      rewrite.sort(Comparator.comparingLong(row -> low(row.id)));
      return;
    }
    List<Row> rows = new ArrayList<>(rewrite);
    int file = newFile(rows);
    for (int from = 0; from < rows.size(); from += 500) {
      List<Row> batch = rows.subList(from, Math.min(rows.size(), from + 500));
      long[] oldPlaces = batch.stream().mapToLong(row -> row.place).toArray();
      for (int at = 0; at < batch.size(); at++) {
        Row row = batch.get(at);
        if (row.state == State.LIVE) {
          boolean indexed = index.peek(high(row.id), low(row.id)) == row.place;
          note(indexed, Event.INDEXED_ROW_MOVED, Event.FORGOTTEN_ROW_MOVED);
        } else {
          events.add(Event.ROW_DELETED_DURING_REWRITE);
        }
        row.place = Place.of(file, from + at);
      }
      index.move(file, from, highs(batch), lows(batch), batch.size(), oldPlaces);
    }
    for (int old : rewritten) {
      files.remove(old).stream()
          .filter(row -> row.state == State.HIDDEN && Place.file(row.place) == old)
          .forEach(this::remove);
    }
    abandonRewrite();
  }

  void restart() {
    commit();
    abandonRewrite();
    index.close();
    index = budget.open(kind, strategy);
    if (strategy == DeleteStrategy.MIXED) {
      index.forgetAll();
      return;
    }
    if (random.nextBoolean()) {
      index.expect(allRows().size());
    }
    List<Integer> order = new ArrayList<>(files.keySet());
    Collections.shuffle(order, random);
    for (int file : order) {
      List<Row> rows = files.get(file);
      index.load(
          file, 0, highs(rows), lows(rows), rows.size(), at -> state(rows, at) != State.LIVE);
      for (Row row : rows) {
        if (row.state == State.HIDDEN) {
          index.hide(high(row.id), low(row.id));
          events.add(Event.HIDDEN_ROW_LOADED);
        }
      }
    }
  }

  void truncate() {
    abandonRewrite();
    live.clear();
    files.clear();
    openFile = -1;
    index.clear();
    events.add(Event.TRUNCATE);
  }

  private static State state(List<Row> rows, long at) {
    return rows.get((int) at).state;
  }

  private void remove(Row row) {
    note(row.state == State.HIDDEN, Event.HIDDEN_ROW_REMOVED, null);
    row.state = State.DELETED;
    index.removed(high(row.id), low(row.id), row.place);
  }

  private void abandonRewrite() {
    rewrite.clear();
    rewritten.clear();
  }

  private int newFile(List<Row> rows) {
    files.put(nextFile, rows);
    return nextFile++;
  }

  private void note(boolean condition, Event ifSo, Event ifNot) {
    Event event = condition ? ifSo : ifNot;
    if (event != null) {
      events.add(event);
    }
  }

  private List<Row> allRows() {
    return files.values().stream().flatMap(List::stream).toList();
  }

  private List<Row> rowsOf(long id) {
    return live.computeIfAbsent(id, unused -> new ArrayList<>(1));
  }

  private long[] highs(List<Row> rows) {
    return rows.stream().mapToLong(row -> high(row.id)).toArray();
  }

  private long[] lows(List<Row> rows) {
    return rows.stream().mapToLong(row -> low(row.id)).toArray();
  }

  private long high(long id) {
    return kind == KeyKind.INTEGER ? 0 : KeyHash.of(1, id);
  }

  /** Pairs of hashed keys share their low half, so that ignoring the high one shows. */
  private long low(long id) {
    if (kind != KeyKind.INTEGER) {
      return KeyHash.of(2, id / 2);
    }
    return sparse ? KeyHash.of(2, id) : id - 100;
  }
}
