package io.icewake.it.stress;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Makes up one table's statements, and knows its rows after each transaction. Row 0 holds the
 * number of the last transaction that changed the table, so a snapshot says which state it must
 * equal.
 */
final class TableModel {
  private static final int KEYS = 1000;
  private static final int HOT_KEYS = 10;

  private final String name;
  private final String keyType;
  private final List<Change> changes = new ArrayList<>();

  private record Change(int transaction, Consumer<Map<Integer, String>> effect) {}

  TableModel(String name, String keyType) {
    this.name = name;
    this.keyType = keyType;
  }

  String name() {
    return "public." + name;
  }

  String create() {
    return "create table %s (id %s primary key, value text);".formatted(name, keyType)
        + upsert(0, 0, KEYS, "0");
  }

  /** The SQL of this table's part in a transaction. */
  String change(int transaction, Random random) {
    StringBuilder sql = new StringBuilder();
    int rare = random.nextInt(400);
    if (rare == 0) {
      changes.add(new Change(transaction, Map::clear));
      sql.append("truncate ").append(name).append(';');
    }
    if (rare < 8) {
      // More than the whole commit buffer holds.
      sql.append(upsert(transaction, 1, KEYS, (transaction + ".").repeat(40)));
    }
    for (int left = 1 + random.nextInt(8); left > 0; left--) {
      int id = key(random);
      sql.append(
          switch (random.nextInt(5)) {
            case 0 -> delete(transaction, id);
            case 1 -> changeKey(transaction, id, key(random));
            default -> upsert(transaction, id, id, transaction + "/" + left);
          });
    }
    return sql + upsert(transaction, 0, 0, Integer.toString(transaction));
  }

  /** Close the workload first. */
  Map<Integer, String> rowsAfter(int transaction) {
    Map<Integer, String> rows = new TreeMap<>();
    changes.stream()
        .takeWhile(change -> change.transaction() <= transaction)
        .forEach(change -> change.effect().accept(rows));
    return rows;
  }

  private static int key(Random random) {
    return 1 + random.nextInt(random.nextBoolean() ? HOT_KEYS : KEYS);
  }

  private String upsert(int transaction, int first, int last, String value) {
    changes.add(
        new Change(
            transaction,
            rows -> IntStream.rangeClosed(first, last).forEach(id -> rows.put(id, value))));
    return "insert into %s select g, '%s' from generate_series(%d, %d) g"
            .formatted(name, value, first, last)
        + " on conflict (id) do update set value = excluded.value;";
  }

  private String delete(int transaction, int id) {
    changes.add(new Change(transaction, rows -> rows.remove(id)));
    return "delete from %s where id = '%d';".formatted(name, id);
  }

  private String changeKey(int transaction, int from, int to) {
    String makeRoom = delete(transaction, to);
    changes.add(
        new Change(
            transaction,
            rows -> {
              if (rows.containsKey(from)) {
                rows.put(to, rows.remove(from));
              }
            }));
    return makeRoom + "update %s set id = '%d' where id = '%d';".formatted(name, to, from);
  }
}
