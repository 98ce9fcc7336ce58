package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.StoredTypes;
import io.icewake.postgres.types.NumericDigits;
import io.icewake.postgres.types.PgType.Kind;
import io.icewake.postgres.wal.PgOutputRow;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Watches the unconstrained {@code numeric} columns that are stored as decimals. */
final class NumericColumns {
  private final PostgresDetails details;
  private final List<PgAttribute> attributes;
  private final int[] positions;
  private final NumericDigits[] known;

  NumericColumns(PostgresDetails details) {
    this.details = details;
    attributes = details.columns().attributes();
    positions =
        IntStream.range(0, attributes.size())
            .filter(i -> details.stored().type(attributes.get(i)).kind() == Kind.NUMERIC)
            .toArray();
    known = new NumericDigits[positions.length];
    Arrays.setAll(known, i -> details.stored().digitsOf(attributes.get(positions[i])));
  }

  /** The table's details once it holds this change, if a value has digits that none had before. */
  Optional<PostgresDetails> after(PgOutputRow change) {
    StoredTypes wider = null;
    for (int i = 0; i < positions.length; i++) {
      NumericDigits all = with(with(known[i], change.before(), i), change.after(), i);
      if (!all.equals(known[i])) {
        wider =
            (wider == null ? details.stored() : wider)
                .widen(details.columns(), attributes.get(positions[i]), all);
      }
    }
    return wider == null ? Optional.empty() : Optional.of(details.with(wider));
  }

  private NumericDigits with(NumericDigits digits, @Nullable Object @Nullable [] row, int column) {
    return row != null && row[positions[column]] instanceof String text
        ? digits.and(NumericDigits.of(text))
        : digits;
  }
}
