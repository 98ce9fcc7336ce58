package io.icewake.postgres.catalog;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A partition's {@code FOR VALUES} clause, as far as a mirror can evaluate it. Values are the
 * server's text. A range's tuple ends early for {@code MINVALUE}, and with a null for {@code
 * MAXVALUE}.
 *
 * @param parent the OID of the partition that it is a partition of; 0 for the table itself
 * @param columns the numbers of the parent's key, with 0 from the first on that a mirror does not
 *     compare as the server does
 * @param lower where a range begins; null if that is where the parent's previous partition ends,
 *     which halves the stored text of most tables
 * @param values where a range ends, a list's values, or a hash partition's modulus
 */
@JsonFormat(shape = JsonFormat.Shape.ARRAY)
@JsonPropertyOrder({"parent", "kind", "columns", "lower", "values"})
public record PartitionBound(
    long parent,
    char kind,
    List<Integer> columns,
    @Nullable List<@Nullable String> lower,
    List<@Nullable String> values) {
  static final char RANGE = 'r';
  static final char LIST = 'l';
  static final char HASH = 'h';
  static final char DEFAULT = 'd';

  /** A range or list partition whose values are of no use or must not be stored. */
  static final char OPAQUE = '?';

  private static final String HASH_CLAUSE = "FOR VALUES WITH (modulus ";

  static PartitionBound withoutValues(long parent, char kind) {
    return new PartitionBound(parent, kind, List.of(), null, List.of());
  }

  /** Reads what {@code pg_get_expr} prints for a partition that is not a default one. */
  static PartitionBound parse(long parent, List<Integer> columns, String clause) {
    if (clause.startsWith(HASH_CLAUSE)) {
      String modulus = clause.substring(HASH_CLAUSE.length(), clause.indexOf(','));
      return new PartitionBound(parent, HASH, List.of(), null, Collections.singletonList(modulus));
    }
    if (columns.get(0) == 0) {
      return withoutValues(parent, OPAQUE);
    }
    List<@Nullable String> first = new ArrayList<>();
    int end = readTuple(clause, 0, first);
    if (clause.startsWith("FOR VALUES IN")) {
      return new PartitionBound(parent, LIST, columns, null, first);
    }
    List<@Nullable String> second = new ArrayList<>();
    readTuple(clause, end, second);
    int usable = columns.contains(0) ? columns.indexOf(0) : columns.size();
    return new PartitionBound(
        parent, RANGE, columns, widened(first, usable, false), widened(second, usable, true));
  }

  /** The nearest end of a range that has values in only so many columns, and loses no row. */
  private static List<@Nullable String> widened(
      List<@Nullable String> tuple, int columns, boolean upper) {
    if (tuple.size() <= columns || tuple.get(columns) == null) {
      return tuple;
    }
    List<@Nullable String> prefix = new ArrayList<>(tuple.subList(0, columns));
    if (upper) {
      prefix.add(null);
    }
    return prefix;
  }

  /** The same bound as it is stored behind that of a sibling. */
  PartitionBound after(@Nullable PartitionBound sibling) {
    return sibling != null && sibling.values.equals(lower)
        ? new PartitionBound(parent, kind, columns, null, values)
        : this;
  }

  /** Undoes {@link #after}. */
  PartitionBound expanded(@Nullable PartitionBound sibling) {
    return sibling != null && kind == RANGE && lower == null
        ? new PartitionBound(parent, kind, columns, sibling.values, values)
        : this;
  }

  /** Reads the next parenthesized list of literals, and returns where it ends. */
  private static int readTuple(String clause, int from, List<@Nullable String> into) {
    boolean unbounded = false;
    int at = clause.indexOf('(', from);
    while (clause.charAt(at) != ')') {
      at += clause.charAt(at) == '(' ? "(".length() : ", ".length();
      int start = at;
      boolean quoted = false;
      while (quoted || (clause.charAt(at) != ',' && clause.charAt(at) != ')')) {
        quoted ^= clause.charAt(at++) == '\'';
      }
      String literal = clause.substring(start, at);
      if (literal.startsWith("'")) {
        into.add(literal.substring(1, literal.length() - 1).replace("''", "'"));
      } else if (!unbounded && !literal.equals("MINVALUE")) {
        into.add(literal.equals("NULL") || literal.equals("MAXVALUE") ? null : literal);
      }
      unbounded |= literal.equals("MINVALUE") || literal.equals("MAXVALUE");
    }
    return at;
  }
}
