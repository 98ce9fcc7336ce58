package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.Attribute;
import io.icewake.postgres.catalog.Details;
import io.icewake.postgres.catalog.StoredTypes;
import io.icewake.postgres.types.ColumnType.Kind;
import io.icewake.postgres.types.Digits;
import io.icewake.source.LogEvent;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Watches the unconstrained {@code numeric} columns that are stored as decimals. */
final class NumericColumns {
  private final Details details;
  private final List<Attribute> attributes;
  private final int[] positions;
  private final Digits[] known;

  NumericColumns(Details details) {
    this.details = details;
    attributes = details.columns().attributes();
    positions =
        IntStream.range(0, attributes.size())
            .filter(i -> details.stored().type(attributes.get(i)).kind() == Kind.NUMERIC)
            .toArray();
    known =
        IntStream.of(positions)
            .mapToObj(
                i ->
                    details.stored().digits().getOrDefault(attributes.get(i).number(), Digits.NONE))
            .toArray(Digits[]::new);
  }

  /** The table's details once it holds this change, if a value has digits that none had before. */
  Optional<Details> after(LogEvent.Row change) {
    StoredTypes wider = null;
    for (int i = 0; i < positions.length; i++) {
      Digits all = with(with(known[i], change.before(), i), change.after(), i);
      if (!all.equals(known[i])) {
        wider =
            (wider == null ? details.stored() : wider)
                .widen(details.columns(), attributes.get(positions[i]), all);
      }
    }
    return wider == null ? Optional.empty() : Optional.of(details.with(wider));
  }

  private Digits with(Digits digits, @Nullable Object @Nullable [] row, int column) {
    return row != null && row[positions[column]] instanceof String text
        ? digits.and(Digits.of(text))
        : digits;
  }
}
