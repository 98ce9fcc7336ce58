package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.StoredTypes;
import io.icewake.postgres.types.NumericDigits;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.TextConverter;
import io.icewake.postgres.wal.PgOutputRow;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Looks for values that a table's details do not account for: an enum label that the catalog lacks,
 * or more digits than an unconstrained {@code numeric} that is stored as a decimal has had.
 */
final class TupleInspector {
  private record EnumColumn(int index, TextConverter converter, Set<Integer> labelHashes) {}

  private record NumericColumn(int index, PgAttribute attribute, NumericDigits known) {
    NumericDigits and(NumericDigits digits, @Nullable Object @Nullable [] row) {
      return row != null && row[index] instanceof String text
          ? digits.and(NumericDigits.of(text))
          : digits;
    }
  }

  private final PostgresDetails details;
  private final List<EnumColumn> enums = new ArrayList<>();
  private final List<NumericColumn> numerics = new ArrayList<>();

  TupleInspector(PostgresDetails details) {
    this.details = details;
    List<PgAttribute> attributes = details.columns().attributes();
    for (int i = 0; i < attributes.size(); i++) {
      PgAttribute column = attributes.get(i);
      PgType type = details.stored().type(column);
      List<Integer> hashes = details.catalog().labels().get(column.typeOid());
      if (hashes != null) {
        enums.add(new EnumColumn(i, new TextConverter(type, false), new HashSet<>(hashes)));
      }
      if (type.kind() == PgType.Kind.NUMERIC) {
        numerics.add(new NumericColumn(i, column, details.stored().digitsOf(column)));
      }
    }
  }

  /** The table's details once it holds this change, if a value has digits that none had before. */
  Optional<PostgresDetails> widened(PgOutputRow change) {
    StoredTypes wider = null;
    for (int i = 0; i < numerics.size(); i++) {
      NumericColumn column = numerics.get(i);
      NumericDigits all = column.and(column.and(column.known, change.before()), change.after());
      if (!all.equals(column.known)) {
        StoredTypes types = wider == null ? details.stored() : wider;
        wider = types.widen(details.columns(), column.attribute, all);
      }
    }
    return wider == null ? Optional.empty() : Optional.of(details.with(wider));
  }

  /** Returns whether the old or the new row has a label that was unknown until now. */
  boolean learnLabels(PgOutputRow change) {
    boolean inOld = learn(change.before());
    return learn(change.after()) || inOld;
  }

  private boolean learn(@Nullable Object @Nullable [] row) {
    boolean unknown = false;
    for (int i = 0; row != null && i < enums.size(); i++) {
      EnumColumn column = enums.get(i);
      if (row[column.index] instanceof String text) {
        unknown |= learn(column.converter.convert(text), column.labelHashes);
      }
    }
    return unknown;
  }

  private static boolean learn(@Nullable Object value, Set<Integer> hashes) {
    boolean unknown = value instanceof String label && hashes.add(label.hashCode());
    if (value instanceof List<?> labels) {
      for (Object label : labels) {
        unknown |= learn(label, hashes);
      }
    }
    return unknown;
  }
}
