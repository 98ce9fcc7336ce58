package io.icewake.postgres.catalog;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import io.icewake.postgres.types.NumericDigits;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import io.icewake.source.SourceSnapshot;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How a mirror stores the columns whose type does not follow from {@link PgAttribute#type} alone:
 * an unconstrained {@code numeric}, {@code char(n)}, {@code money}, and an array of several
 * dimensions. All is by column number.
 *
 * <p>A column that is not listed has its attribute's type. So has a pinned column, and every column
 * of a table whose details were stored without these types.
 *
 * @param digits of every value that an unconstrained {@code numeric} has had in the mirror
 * @param pinned ascending; see {@link io.icewake.source.TableDecoder#pinTypes}
 * @param copyWanted why only a new copy can bring the live rows up to date, if so
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonPropertyOrder({"types", "digits", "hidden", "copyWanted"})
public record StoredTypes(
    Map<Integer, PgType> types,
    Map<Integer, NumericDigits> digits,
    @JsonProperty("hidden") List<Integer> pinned,
    @Nullable String copyWanted) {
  static final StoredTypes NONE = new StoredTypes(Map.of(), Map.of(), List.of(), null);

  /** For a table with no rows. */
  static StoredTypes of(RelationDefinition catalog) {
    return new StoredTypes(catalog.refined(), Map.of(), List.of(), null);
  }

  public PgType type(PgAttribute column) {
    return types.getOrDefault(column.number(), column.type());
  }

  public NumericDigits digitsOf(PgAttribute column) {
    return digits.getOrDefault(column.number(), NumericDigits.NONE);
  }

  /** The types after a change of columns, or of what the catalog says of them. */
  StoredTypes follow(RelationColumns before, RelationColumns logged, RelationDefinition catalog) {
    Builder next = new Builder(logged, Set.copyOf(pinned), copyWanted);
    for (PgAttribute column : next.unpinned()) {
      PgType wanted = wanted(column, catalog);
      PgAttribute old = before.find(column.number()).filter(one -> holds(one, column)).orElse(null);
      if (old == null) {
        next.put(column, wanted == null ? column.type() : wanted, null);
      } else if (wanted == null || wanted.kind() == Kind.NUMERIC || !isAsDeep(old, wanted)) {
        next.put(column, type(old), digits.get(old.number()));
      } else {
        next.put(column, wanted, null);
      }
      if (old != null && wanted != null && !isAsDeep(old, wanted)) {
        next.copyWanted = "column " + column.name() + " is declared with other dimensions";
      }
    }
    return next.build();
  }

  /** The types with these columns pinned. One that is no longer pinned has no stored values. */
  StoredTypes pin(RelationColumns columns, RelationDefinition catalog, Set<Integer> nowPinned) {
    Builder next = new Builder(columns, nowPinned, copyWanted);
    for (PgAttribute column : next.unpinned()) {
      PgType fresh = pinned.contains(column.number()) ? wanted(column, catalog) : null;
      next.put(column, fresh == null ? type(column) : fresh, digits.get(column.number()));
    }
    return next.build();
  }

  /** The types that also hold a value of an unconstrained {@code numeric}. */
  public StoredTypes widen(RelationColumns columns, PgAttribute column, NumericDigits value) {
    NumericDigits all = digitsOf(column).and(value);
    Builder next = new Builder(columns, Set.copyOf(pinned), copyWanted);
    next.types.putAll(types);
    next.digits.putAll(digits);
    PgType type = type(column);
    if (!all.fit(type.scale())) {
      boolean padded = digitsOf(column).padded();
      // A table with no key finds a row by all of its values.
      boolean identifies = columns.key().isEmpty() || columns.key().contains(column.number());
      type = holding(all, type, padded && identifies);
      if (padded && type.kind() != Kind.NUMERIC) {
        next.copyWanted =
            "no decimal holds column " + column.name() + ", and its text has trailing zeros";
      }
    }
    next.put(column, type, all);
    return next.build();
  }

  /**
   * The types of a new copy.
   *
   * @param earlier for each column that the mirror has already, the attribute that it has there
   * @param measured the digits of the copy's values
   */
  StoredTypes forCopy(
      RelationDefinition catalog,
      Map<Integer, PgAttribute> earlier,
      Map<Integer, NumericDigits> measured,
      SourceSnapshot.ScanTarget target) {
    Builder next = new Builder(catalog.columns(), target.pinned(), null);
    for (PgAttribute column : next.unpinned()) {
      PgType wanted = catalog.refined().getOrDefault(column.number(), column.type());
      NumericDigits live = measured.getOrDefault(column.number(), NumericDigits.NONE);
      PgAttribute old = earlier.get(column.number());
      if (wanted.kind() != Kind.NUMERIC) {
        next.put(column, wanted, null);
      } else if (old == null || (target.resync() && !target.keepsRows())) {
        next.put(column, holding(live, wanted, false), live);
      } else {
        PgType type = type(old);
        NumericDigits past = digitsOf(old);
        NumericDigits all = live.and(past);
        boolean keepsKeys = target.keepsRows() && catalog.columns().key().contains(column.number());
        if (type.kind() == Kind.NUMERIC && all.fit(type.scale())) {
          next.put(column, wanted.numeric(type.scale()), all);
        } else if (type.kind() == Kind.NUMERIC) {
          next.put(column, holding(all, wanted, keepsKeys && past.padded()), all);
        } else {
          boolean asKey = keepsKeys && type.kind() == Kind.NUMERIC_KEY;
          next.put(column, target.resync() ? holding(all, wanted, asKey) : wanted.text(asKey), all);
        }
      }
    }
    return next.build();
  }

  /** Whether the mirror has values of an earlier column that are values of a later one too. */
  boolean holds(PgAttribute earlier, PgAttribute later) {
    return !pinned.contains(earlier.number())
        && earlier.baseOid() == later.baseOid()
        && earlier.type().equals(later.type());
  }

  private boolean isAsDeep(PgAttribute old, PgType wanted) {
    return type(old).dimensions() == wanted.dimensions();
  }

  /** Null if nothing is known of it. */
  private static @Nullable PgType wanted(PgAttribute column, RelationDefinition catalog) {
    if (!catalog.columns().hasWithType(column)) {
      return PgType.refined(column.typeOid(), column.modifier()).orElse(null);
    }
    // Money's own scale says nothing of the database.
    return catalog
        .refined()
        .getOrDefault(column.number(), column.type().kind() == Kind.MONEY ? null : column.type());
  }

  /**
   * A decimal if any holds these digits, and else text.
   *
   * @param asKey whether the text must equal that of keys which have lost their trailing zeros
   */
  private static PgType holding(NumericDigits digits, PgType numeric, boolean asKey) {
    OptionalInt scale = digits.scale();
    return scale.isPresent() ? numeric.numeric(scale.getAsInt()) : numeric.text(asKey);
  }

  private static final class Builder {
    private final Map<Integer, PgType> types = new HashMap<>();
    private final Map<Integer, NumericDigits> digits = new HashMap<>();
    private final RelationColumns columns;
    private final List<Integer> pinned;
    private @Nullable String copyWanted;

    Builder(RelationColumns columns, Set<Integer> pinned, @Nullable String copyWanted) {
      this.columns = columns;
      this.pinned = pinned.stream().sorted().toList();
      this.copyWanted = copyWanted;
    }

    List<PgAttribute> unpinned() {
      return columns.attributes().stream().filter(one -> !pinned.contains(one.number())).toList();
    }

    void put(PgAttribute column, PgType type, @Nullable NumericDigits seen) {
      types.remove(column.number());
      if (!type.equals(column.type()) || type.kind() == Kind.MONEY) {
        types.put(column.number(), type);
      }
      if (seen != null && !seen.equals(NumericDigits.NONE)) {
        digits.put(column.number(), seen);
      }
    }

    StoredTypes build() {
      return new StoredTypes(types, digits, pinned, copyWanted);
    }
  }
}
