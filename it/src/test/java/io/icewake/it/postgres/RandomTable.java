package io.icewake.it.postgres;

import static java.util.stream.Collectors.joining;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Makes up the life of one table, as SQL that cannot fail. Every table has a column {@code k} that
 * is unique whenever there is a key, and a small number {@code p}.
 */
final class RandomTable {
  private static final int KEYS = 40;
  private static final List<String> NAMES =
      List.of("a", "b", "c", "d", "\"E e\"", "\"f.g\"", "\"select\"", "\"größe\"");

  /** Key types, each with SQL that makes its value from a number. */
  private static final List<List<String>> KEY_TYPES =
      List.of(
          List.of("int4", "%s - 9"),
          List.of("int8", "%s * 100000000000"),
          List.of("text", "'é' || %s"),
          List.of("uuid", "md5(%s::text)"),
          List.of("bytea", "int4send(%s)"),
          List.of("float8", "%s / 7.0"),
          List.of("numeric(20,3)", "%s / 8.0"),
          List.of("date", "date '1969-12-20' + %s"),
          List.of("timestamptz", "to_timestamp(%s / 1000.0)"),
          List.of("int4[]", "array[%s, null]"));

  private enum Identity {
    PRIMARY("add constraint %2$s primary key (k), replica identity default"),
    COMPOSITE("add constraint %2$s primary key (p, k), replica identity default"),
    FULL("add constraint %2$s primary key (k), replica identity full"),
    INDEX("add constraint %2$s unique (k); alter table %1$s replica identity using index %2$s"),
    NONE("add constraint %2$s check (true), replica identity full");

    final String action;

    Identity(String action) {
      this.action = action;
    }
  }

  private final Random random;
  private final Supplier<String> freshName;
  private final Function<String, String> literal;
  private final Map<String, SampleType> columns = new LinkedHashMap<>();
  private final Map<Integer, String> partitions = new TreeMap<>();
  private final Map<Integer, String> detached = new TreeMap<>();
  private String name;
  private String constraint;
  private List<String> key;
  private Identity identity;

  /** Takes a source of unused names, and a function from an expression to its value's literal. */
  RandomTable(Random random, Supplier<String> freshName, Function<String, String> literal) {
    this.random = random;
    this.freshName = freshName;
    this.literal = literal;
    name = freshName.get();
  }

  String name() {
    return name;
  }

  String create() {
    key = pick(KEY_TYPES);
    columns.clear();
    partitions.clear();
    detached.clear();
    NAMES.subList(0, 1 + random.nextInt(5)).forEach(column -> columns.put(column, anyType()));
    boolean partitioned = random.nextInt(4) == 0;
    String sql =
        "create table %s (k %s not null, p int not null%s)%s; %s"
            .formatted(
                name,
                key.get(0),
                each(column -> column + " " + columns.get(column).sql()),
                partitioned ? " partition by list (p)" : "",
                identify(partitioned ? Identity.COMPOSITE : pick(List.of(Identity.values()))));
    return sql
        + (partitioned ? "; " + newPartition(0) + "; " + newPartition(1) : "")
        + "; "
        + insert(name, anyPart());
  }

  String drop() {
    return "drop table " + name;
  }

  String rename(String other) {
    String sql = "alter table %s rename to %s".formatted(name, other);
    name = other;
    return sql;
  }

  String changeRows() {
    String some = " where random() < 0.25";
    return switch (random.nextInt(10)) {
      case 0, 1, 2 -> insert(name, anyPart());
      case 3 -> "delete from " + name + some;
      case 4 -> "update %s set p = %d%s".formatted(name, anyPart(), some);
      case 5 ->
          """
          update %1$s set k = %2$s where not exists (select from %1$s where k = %2$s)
            and (tableoid, ctid) = (select tableoid, ctid from %1$s order by random() limit 1)"""
              .formatted(name, keyValue(Integer.toString(random.nextInt(KEYS))));
      case 6 ->
          identity == Identity.NONE
              ? "insert into %1$s select * from %1$s%2$s limit 5".formatted(name, some)
              : "with gone as (delete from %1$s%2$s returning *) insert into %1$s table gone"
                  .formatted(name, some);
      case 7 -> "savepoint s; delete from %s; rollback to s".formatted(name);
      default -> {
        String column = anyColumn();
        yield "update %s set %s = %s%s".formatted(name, column, columns.get(column).any(), some);
      }
    };
  }

  /** Mostly changes that are followed in place, since a new copy would hide their faults. */
  String changeSchema() {
    if (!partitions.isEmpty() && random.nextInt(3) == 0) {
      return changePartitions();
    }
    String column = anyColumn();
    return switch (random.nextInt(20)) {
      case 0, 1, 2 -> add(unusedName(), type -> "");
      case 3, 4 -> renameColumn(column, unusedName());
      case 5, 6 -> swap(column, anyColumn());
      case 7, 8 -> columns.size() > 1 ? dropColumn(column) : add(unusedName(), type -> "");
      case 9, 10 -> dropColumn(column) + "; " + add(column, type -> "");
      case 11, 12, 13 -> widen();
      case 14 -> "truncate " + name;
      case 15 -> add(unusedName(), type -> " default " + literal.apply(type.any()));
      case 16 -> add(unusedName(), type -> " default " + type.any());
      case 17 -> retype(column, SampleType.named("text"), column + "::text");
      case 18 -> {
        SampleType type = random.nextBoolean() ? anyType() : columns.get(column);
        yield retype(column, type, type.any());
      }
      default -> partitions.isEmpty() ? changeKey() : changePartitions();
    };
  }

  private String insert(String table, int part) {
    return """
        insert into %1$s (k, p%2$s) select %3$s, %4$d%5$s from generate_series(0, %6$d) g
          where random() < 0.3 and not exists (select from %7$s where k = %3$s)"""
        .formatted(
            table,
            each(column -> column),
            keyValue("g"),
            part,
            each(column -> columns.get(column).any()),
            KEYS,
            name);
  }

  private String add(String column, Function<SampleType, String> clause) {
    if (column.isEmpty()) {
      return dropColumn(anyColumn());
    }
    SampleType type = anyType();
    columns.put(column, type);
    return alter("add %s %s%s".formatted(column, type.sql(), clause.apply(type)));
  }

  private String dropColumn(String column) {
    columns.remove(column);
    return alter("drop " + column);
  }

  private String renameColumn(String from, String to) {
    if (to.isEmpty()) {
      return dropColumn(from);
    }
    columns.put(to, columns.remove(from));
    return alter("rename %s to %s".formatted(from, to));
  }

  private String swap(String one, String other) {
    String aside = renameColumn(one, "aside") + "; ";
    return aside
        + (one.equals(other) ? "" : renameColumn(other, one) + "; ")
        + renameColumn("aside", other);
  }

  private String widen() {
    for (String column : columns.keySet()) {
      Optional<SampleType> wider = columns.get(column).wider();
      if (wider.isPresent()) {
        return retype(column, wider.get(), column);
      }
    }
    if (key == KEY_TYPES.get(0)) {
      key = List.of("int8", key.get(1));
      return alter("alter k type int8");
    }
    return "analyze " + name;
  }

  private String retype(String column, SampleType type, String using) {
    columns.put(column, type);
    return alter(
        "alter %1$s drop default, alter %1$s type %2$s using %3$s"
            .formatted(column, type.sql(), using));
  }

  private String changeKey() {
    return "delete from %1$s x using %1$s y where x.k = y.k and x.ctid < y.ctid; %2$s; %3$s"
        .formatted(
            name,
            alter("drop constraint " + constraint),
            identify(pick(List.of(Identity.values()))));
  }

  private String identify(Identity next) {
    identity = next;
    constraint = freshName.get() + "_key";
    return alter(next.action.formatted(name, constraint));
  }

  private String changePartitions() {
    int part = random.nextInt(4);
    String partition = partitions.get(part);
    if (partition == null) {
      return random.nextBoolean() ? newPartition(part) + "; " + insert(name, part) : attach(part);
    }
    int action = partitions.size() == 1 ? 0 : random.nextInt(3);
    if (action == 0) {
      return "truncate " + partition;
    }
    partitions.remove(part);
    if (action == 1) {
      return "drop table " + partition;
    }
    detached.put(part, partition);
    return alter("detach partition " + partition);
  }

  private String newPartition(int part) {
    partitions.put(part, freshName.get() + "_part");
    return "create table %s partition of %s for values in (%d)"
        .formatted(partitions.get(part), name, part);
  }

  /** Attaches the table that was last detached from here if it still fits, else a new one. */
  private String attach(int part) {
    String partition = detached.remove(part);
    String sql;
    if (partition == null) {
      partition = freshName.get() + "_part";
      String reversed =
          columns.keySet().stream()
              .sorted(Comparator.reverseOrder())
              .map(column -> column + " " + columns.get(column).sql() + ", ")
              .collect(joining());
      sql =
          "create table %s (%sp int not null, k %s not null); %s"
              .formatted(partition, reversed, key.get(0), insert(partition, part));
    } else {
      sql = "delete from %s where k in (select k from %s)".formatted(partition, name);
    }
    partitions.put(part, partition);
    return "%s; alter table %s attach partition %s for values in (%d)"
        .formatted(sql, name, partition, part);
  }

  private String alter(String action) {
    if (!action.startsWith("detach")) {
      detached.clear();
    }
    return "alter table %s %s".formatted(name, action);
  }

  private String keyValue(String number) {
    return "(%s)::%s".formatted(key.get(1).formatted(number), key.get(0));
  }

  private String each(Function<String, String> text) {
    return columns.keySet().stream().map(column -> ", " + text.apply(column)).collect(joining());
  }

  /** Empty if all are in use. */
  private String unusedName() {
    List<String> unused = NAMES.stream().filter(column -> !columns.containsKey(column)).toList();
    return unused.isEmpty() ? "" : pick(unused);
  }

  /** Often one of a few, so that columns look alike and can be widened. */
  private SampleType anyType() {
    return random.nextBoolean()
        ? pick(SampleType.ALL)
        : SampleType.named(pick(List.of("text", "text", "varchar(20)", "numeric(8,2)", "int4")));
  }

  private String anyColumn() {
    return pick(List.copyOf(columns.keySet()));
  }

  private int anyPart() {
    return partitions.isEmpty() ? random.nextInt(4) : pick(List.copyOf(partitions.keySet()));
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
