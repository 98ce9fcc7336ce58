package io.icewake.postgres.slice;

import static java.util.Objects.requireNonNull;

import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.source.SourceTable;
import io.icewake.writer.Slice;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Writes slices of one table as conditions, in forms by which the planner prunes partitions and
 * finds keys in an index.
 *
 * <p>No condition is ever null, so that NOT gives all other rows. Where the server cannot be shown
 * to compare as Iceberg does, a condition holds for more rows than its slice. Under a NOT it must
 * therefore hold for fewer, which the parameter {@code atLeast} tells apart.
 */
public final class SliceConditions {
  public static final String EVERY_ROW = "true";
  private static final String NO_ROW = "false";

  private final Map<Integer, SliceColumn> columns = new HashMap<>();
  private final List<Integer> key;

  /** Asks the catalog about the key and these columns. The caller holds a lock on the table. */
  public SliceConditions(Connection connection, SourceTable table, Set<Integer> columnIds)
      throws SQLException {
    key = PostgresDetails.of(table).columns().key();
    Set<Integer> wanted = new HashSet<>(columnIds);
    wanted.addAll(key);
    SliceColumn.read(connection, table, wanted)
        .forEach(column -> columns.put(column.attribute().number(), column));
  }

  /** Holds at least for the rows of a slice. */
  public String covering(Slice slice) {
    return condition(slice, true);
  }

  /** Whether each of the key's columns has Iceberg's order as its own. */
  public boolean sortsKeyAsIceberg() {
    return !key.isEmpty() && known(key).stream().allMatch(SliceColumn::sortsAsIceberg);
  }

  /** Whether the key's index finds a slice: it lists keys, or if so allowed, has ranges of them. */
  public boolean isFoundByKey(Slice slice, boolean byRanges) {
    if (slice instanceof Slice.AnyOf any) {
      return !any.slices().isEmpty()
          && any.slices().stream().allMatch(part -> isFoundByKey(part, byRanges));
    }
    if (slice instanceof Slice.AllOf all) {
      return all.slices().stream().anyMatch(part -> isFoundByKey(part, byRanges));
    }
    if (key.isEmpty() || covering(slice).equals(EVERY_ROW)) {
      return false;
    }
    return slice instanceof Slice.Range range
        ? byRanges && sortsKeyAsIceberg() && range.columns().indexOf(key.get(0)) == 0
        : slice instanceof Slice.Values values && values.columns().containsAll(key);
  }

  /**
   * The keys behind one in the server's own order, or all of them for an empty one.
   *
   * @return empty if the key has no literals
   */
  public Optional<String> keysAfter(List<Object> after) {
    List<SliceColumn> parts = known(key);
    return key.isEmpty() || !parts.stream().allMatch(SliceColumn::hasLiterals)
        ? Optional.empty()
        : new TupleBound(parts, after, false).sql(">", true);
  }

  private String condition(Slice slice, boolean atLeast) {
    if (slice instanceof Slice.Not not) {
      String inner = condition(not.slice(), !atLeast);
      return inner.equals(EVERY_ROW) ? NO_ROW : inner.equals(NO_ROW) ? EVERY_ROW : "NOT " + inner;
    }
    if (slice instanceof Slice.AnyOf any) {
      return or(any.slices().stream().map(part -> condition(part, atLeast)).toList());
    }
    if (slice instanceof Slice.AllOf all) {
      return and(all.slices().stream().map(part -> condition(part, atLeast)).toList());
    }
    Optional<String> sql = Optional.empty();
    if (columns.keySet().containsAll(slice.columnIds())) {
      sql =
          slice instanceof Slice.Range range
              ? range(range, atLeast)
              : values((Slice.Values) slice, atLeast);
    }
    return sql.orElse(atLeast ? EVERY_ROW : NO_ROW);
  }

  /** An index scan ends at an upper bound only if the columns before it are held equal. */
  private Optional<String> range(Slice.Range range, boolean atLeast) {
    List<SliceColumn> parts = known(range.columns());
    List<Object> from = range.from();
    List<Object> until = range.until();
    int bounded = Math.max(from.size(), until.size());
    if (!parts.subList(0, bounded).stream().allMatch(SliceColumn::hasIcebergOrder)) {
      return Optional.empty();
    }
    List<Optional<String>> terms = new ArrayList<>();
    parts.forEach(column -> terms.add(Optional.of(isNotNull(column))));
    int same = 0;
    while (same < from.size()
        && same < until.size() - 1
        && from.get(same).equals(until.get(same))) {
      terms.add(parts.get(same).compare("=", from.get(same), true));
      same++;
    }
    List<SliceColumn> rest = parts.subList(same, parts.size());
    terms.add(new TupleBound(rest, from.subList(same, from.size()), true).sql(">=", atLeast));
    terms.add(new TupleBound(rest, until.subList(same, until.size()), true).sql("<", atLeast));
    return all(terms).map(SliceConditions::and);
  }

  /** Tuples that differ only in their last value share a term. */
  private Optional<String> values(Slice.Values values, boolean atLeast) {
    List<SliceColumn> parts = known(values.columns());
    if (parts.isEmpty()) {
      return Optional.of(values.tuples().isEmpty() ? NO_ROW : EVERY_ROW);
    }
    int last = parts.size() - 1;
    Map<List<@Nullable Object>, List<@Nullable Object>> groups = new LinkedHashMap<>();
    for (List<@Nullable Object> tuple : values.tuples()) {
      groups.computeIfAbsent(tuple.subList(0, last), any -> new ArrayList<>()).add(tuple.get(last));
    }
    List<Optional<String>> alternatives = new ArrayList<>();
    groups.forEach(
        (prefix, lasts) -> {
          List<Optional<String>> terms = new ArrayList<>();
          for (int i = 0; i < last; i++) {
            terms.add(isOneOf(parts.get(i), prefix.subList(i, i + 1), atLeast));
          }
          terms.add(isOneOf(parts.get(last), lasts, atLeast));
          alternatives.add(all(terms).map(SliceConditions::and));
        });
    return all(alternatives).map(SliceConditions::or);
  }

  private static Optional<String> isOneOf(
      SliceColumn column, List<@Nullable Object> values, boolean atLeast) {
    List<Object> present = values.stream().filter(Objects::nonNull).toList();
    String isNull = present.size() < values.size() ? "NOT " + isNotNull(column) : NO_ROW;
    if (present.isEmpty()) {
      return Optional.of(isNull);
    }
    return column
        .equalsAny(present)
        .filter(sql -> atLeast || present.stream().allMatch(column::equalsExactly))
        .map(sql -> or(List.of(isNull, and(List.of(isNotNull(column), sql)))));
  }

  /** IS NOT NULL would look inside a composite value. */
  private static String isNotNull(SliceColumn column) {
    return "(" + column.name() + " IS DISTINCT FROM NULL)";
  }

  private List<SliceColumn> known(List<Integer> numbers) {
    return numbers.stream().map(number -> requireNonNull(columns.get(number))).toList();
  }

  private static Optional<List<String>> all(List<Optional<String>> terms) {
    return terms.stream().allMatch(Optional::isPresent)
        ? Optional.of(terms.stream().map(Optional::orElseThrow).toList())
        : Optional.empty();
  }

  private static String and(Collection<String> terms) {
    return join(terms, " AND ", EVERY_ROW, NO_ROW);
  }

  private static String or(Collection<String> terms) {
    return join(terms, " OR ", NO_ROW, EVERY_ROW);
  }

  private static String join(
      Collection<String> terms, String operator, String neutral, String decisive) {
    if (terms.contains(decisive)) {
      return decisive;
    }
    List<String> left = terms.stream().filter(term -> !term.equals(neutral)).toList();
    return left.isEmpty() ? neutral : left.stream().collect(Collectors.joining(operator, "(", ")"));
  }

  /** A tuple that the leading ones of some columns are compared with. An empty one is no bound. */
  private record TupleBound(List<SliceColumn> columns, List<Object> values, boolean asIceberg) {
    /**
     * The planner prunes by comparisons of single columns, and an index follows one of rows.
     *
     * @param indexed whether to add the latter, whose negation would prune nothing
     */
    Optional<String> sql(String operator, boolean indexed) {
      if (values.isEmpty()) {
        return Optional.of(EVERY_ROW);
      }
      String strict = operator.substring(0, 1);
      int last = values.size() - 1;
      Optional<String> sql = compare(last, operator);
      for (int i = last - 1; i >= 0; i--) {
        sql =
            all(List.of(compare(i, strict), compare(i, "="), sql))
                .map(terms -> or(List.of(terms.get(0), and(terms.subList(1, 3)))));
      }
      return indexed && last > 0 ? sql.map(exact -> and(List.of(asRow(strict + "="), exact))) : sql;
    }

    private String asRow(String operator) {
      List<String> names = new ArrayList<>();
      List<String> literals = new ArrayList<>();
      for (int i = 0; i < values.size(); i++) {
        if (!columns.get(i).comparesPlainly(values.get(i), asIceberg)) {
          break;
        }
        names.add(columns.get(i).name());
        literals.add(columns.get(i).literal(values.get(i)).orElseThrow());
      }
      return names.isEmpty()
          ? compare(0, operator).orElseThrow()
          : "(%s) %s (%s)"
              .formatted(String.join(", ", names), operator, String.join(", ", literals));
    }

    private Optional<String> compare(int at, String operator) {
      return columns.get(at).compare(operator, values.get(at), asIceberg);
    }
  }
}
