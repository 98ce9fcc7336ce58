package io.icewake.mysql.ddl;

import static java.util.Objects.requireNonNullElse;

import io.icewake.mysql.ddl.MysqlPartitioning.Method;
import io.icewake.mysql.ddl.MysqlPartitioning.PartitionBounds;
import io.icewake.source.PartitionChange;
import io.icewake.writer.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What the last part of an ALTER TABLE did to a table's partitions, and to their rows. */
final class AlterPartitions {
  private static final Pattern VERB =
      Pattern.compile(
          "ADD|DROP|TRUNCATE|EXCHANGE|CONVERT|REORGANIZE|COALESCE|ANALYZE|CHECK|OPTIMIZE|REBUILD"
              + "|REPAIR|DISCARD|IMPORT");

  private final TableDefinition table;
  private final MysqlPartitioning before;
  private final PartitionParser parser;
  private final BooleanSupplier copiesTable;
  private final boolean validates;

  /** Null if the table has no partitions afterwards. */
  @Nullable MysqlPartitioning after;

  List<PartitionChange> changes = List.of();
  boolean mayCopyRows = true;

  /** Why the whole table must be read again, if it must. */
  @Nullable String rewritten;

  /**
   * Follows a statement's clauses from {@link #start} on.
   *
   * @param table with the columns that the statement has left
   * @param copiesTable whether the server copied the table where it need not have
   */
  AlterPartitions(
      TableDefinition table,
      List<SqlToken> clauses,
      PartitionParser parser,
      BooleanSupplier copiesTable) {
    this.table = table;
    this.parser = parser;
    validates = !new TokenCursor(clauses).has("WITHOUT", "VALIDATION");
    this.copiesTable = copiesTable;
    before = requireNonNullElse(table.partitioning(), MysqlPartitioning.UNKNOWN);
    after = table.partitioning();
    try {
      follow(new TokenCursor(clauses.subList(start(clauses), clauses.size())));
    } catch (UnsupportedDdlException e) {
      after = MysqlPartitioning.UNKNOWN;
      rewritten = "its partitions were changed in a way that cannot be followed";
    }
  }

  /** The index of the first token that is about partitions; their number if none is. */
  static int start(List<SqlToken> clauses) {
    for (int at = 0; at + 1 < clauses.size(); at++) {
      String verb = clauses.get(at).keyword();
      String next = clauses.get(at + 1).keyword();
      boolean begins = at == 0 || clauses.get(at - 1).keyword().equals(",");
      if ((verb + " " + next).matches("PARTITION BY|REMOVE PARTITIONING|CONVERT TABLE")
          || (begins && next.equals("PARTITION") && VERB.matcher(verb).matches())) {
        return at;
      }
    }
    return clauses.size();
  }

  private void follow(TokenCursor clause) {
    if (clause.isAtEnd()) {
      return;
    }
    String verb = clause.next().keyword();
    boolean attaches = clause.next().keyword().equals("TABLE");
    clause.takeAny("NO_WRITE_TO_BINLOG", "LOCAL");
    switch (verb) {
      case "PARTITION" -> after = parser.scheme(clause, table);
      case "REMOVE" -> after = null;
      case "ADD" -> add(clause);
      case "DROP" -> {
        boolean conditional = clause.take("IF", "EXISTS");
        drop(names(clause).stream().filter(name -> !conditional || mayHave(name)).toList());
      }
      case "CONVERT" -> {
        if (attaches) {
          attach(clause);
        } else {
          drop(names(clause));
        }
      }
      case "TRUNCATE" -> truncate(clause);
      case "EXCHANGE" -> arrive(table, names(clause), "exchanged");
      case "REORGANIZE" -> reorganize(clause);
      case "REPAIR", "DISCARD", "IMPORT" ->
          rewritten = "a partition's files were replaced or repaired";
      default -> {}
    }
  }

  private void add(TokenCursor clause) {
    boolean conditional = clause.take("IF", "NOT", "EXISTS");
    if (hasBounds()) {
      clause.takeAny("NO_WRITE_TO_BINLOG", "LOCAL");
      List<PartitionBounds> added = parser.partitions(clause, before.columns().size());
      mayCopyRows = copiesTable.getAsBoolean();
      if (!conditional || added.stream().noneMatch(one -> mayHave(one.name()))) {
        after = replace(List.of(), added);
      }
    }
  }

  /** When MySQL copies the table, it moves the rows to any other partition that takes them. */
  private void drop(List<String> names) {
    mayCopyRows = copiesTable.getAsBoolean();
    if (!names.isEmpty()) {
      PartitionRows rows = PartitionRows.of(table, names);
      String reason = reason(names, "dropped");
      changes = mayCopyRows ? rows.replaced(true, reason) : rows.removed(true, reason);
      after = replace(names, List.of());
    }
  }

  private void truncate(TokenCursor clause) {
    mayCopyRows = false;
    if (clause.take("ALL")) {
      changes =
          new PartitionRows(Slice.all(), Slice.none())
              .removed(false, "all partitions were truncated");
    } else {
      List<String> names = names(clause);
      changes = PartitionRows.of(table, names).removed(false, reason(names, "truncated"));
    }
  }

  private void attach(TokenCursor clause) {
    clause.tableName("");
    UnsupportedDdlException.throwIf(!clause.take("TO"));
    PartitionBounds added = parser.partition(clause, before.columns().size());
    after = replace(List.of(), List.of(added));
    arrive(table.withPartitioning(after), List.of(added.name()), "made from a table");
  }

  private void arrive(TableDefinition into, List<String> names, String how) {
    mayCopyRows = false;
    PartitionRows rows = validates ? PartitionRows.of(into, names) : PartitionRows.ANYWHERE;
    changes = rows.replaced(false, reason(names, how));
  }

  /** Ranges must cover what they did. Rows whose value no list has any longer may be dropped. */
  private void reorganize(TokenCursor clause) {
    if (!clause.has("INTO")) {
      return;
    }
    List<String> names = names(clause);
    clause.skipPast("INTO");
    boolean relists = clause.mentions(token -> token.keyword().equals("IN"));
    String reason = reason(names, "reorganized with fewer values");
    if (!hasBounds() || names.stream().anyMatch(name -> before.indexOf(name) < 0)) {
      after = before.method() == Method.OTHER ? before : MysqlPartitioning.UNKNOWN;
      changes = relists ? PartitionRows.ANYWHERE.replaced(true, reason) : List.of();
      return;
    }
    List<PartitionBounds> next = parser.partitions(clause, before.columns().size());
    after = replace(names, next);
    if (before.method() == Method.RANGE || next.stream().anyMatch(PartitionBounds::takesTheRest)) {
      return;
    }
    List<PartitionBounds> old =
        before.partitions().stream().filter(one -> names.contains(one.name())).toList();
    List<List<String>> kept = next.stream().flatMap(one -> one.tuples().stream()).toList();
    if (old.stream().anyMatch(one -> one.tuples().isEmpty() || !kept.containsAll(one.tuples()))) {
      changes = PartitionRows.of(table, names).replaced(true, reason);
    }
  }

  /** Puts partitions in the place of others, or else at the end. */
  private MysqlPartitioning replace(List<String> names, List<PartitionBounds> others) {
    if (!hasBounds() || names.stream().anyMatch(name -> before.indexOf(name) < 0)) {
      return before.method() == Method.OTHER ? before : MysqlPartitioning.UNKNOWN;
    }
    List<PartitionBounds> all = new ArrayList<>(before.partitions());
    int at = names.stream().mapToInt(before::indexOf).min().orElse(all.size());
    all.removeIf(one -> names.contains(one.name()));
    all.addAll(at, others);
    return before.with(all);
  }

  private boolean hasBounds() {
    return before.method() == Method.RANGE || before.method() == Method.LIST;
  }

  private boolean mayHave(String name) {
    return !hasBounds() || before.indexOf(name) >= 0;
  }

  private static List<String> names(TokenCursor clause) {
    List<String> names = new ArrayList<>();
    do {
      names.add(clause.name().toLowerCase(Locale.ROOT));
    } while (clause.take(","));
    return names;
  }

  private static String reason(List<String> names, String how) {
    return (names.size() == 1 ? "the partition %s was %s" : "the partitions %s were %s")
        .formatted(String.join(", ", names), how);
  }
}
