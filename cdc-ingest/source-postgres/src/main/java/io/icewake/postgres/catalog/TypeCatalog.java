package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNull;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.CatalogNames;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.postgresql.core.Oid;

/** The types that some columns use, with every type that those are made of. */
final class TypeCatalog {
  // A part's hash takes in its row's xmin where that shows a change made and then undone.
  private static final String TYPES =
      """
      SELECT t.oid, t.typbasetype, t.typtypmod, t.typdelim::text, t.typelem, t.typndims,
        (SELECT proname FROM pg_proc WHERE oid = t.typoutput) AS printer,
        CASE t.typtype
          WHEN 'c' THEN ARRAY(SELECT atttypid FROM pg_attribute
            WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped)
          WHEN 'r' THEN ARRAY(SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
          WHEN 'm' THEN ARRAY(SELECT rngsubtype FROM pg_range WHERE rngmultitypid = t.oid)
          ELSE array_remove(ARRAY[t.typbasetype, t.typelem], 0::oid)
        END::int8[] AS uses,
        CASE t.typtype
          WHEN 'e' THEN ARRAY(SELECT concat_ws(' ', oid, xmin, '') FROM pg_enum
            WHERE enumtypid = t.oid ORDER BY oid)
          WHEN 'c' THEN ARRAY(SELECT coalesce(string_agg(atttypid::text, ' ' ORDER BY attnum), '')
            FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)
          ELSE '{}'
        END AS parts,
        ARRAY(SELECT %s FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid) AS labels
      FROM pg_type t WHERE t.oid = ANY (?::int8[]::oid[])
      """
          .formatted(CatalogNames.bytesOf("enumlabel"));

  /**
   * One type.
   *
   * @param base what a domain is over, else 0
   * @param printer the output function, which tells an extension's type in any schema
   */
  private record Entry(
      long oid,
      long base,
      int modifier,
      String delimiter,
      long element,
      int dimensions,
      String printer,
      List<Long> uses,
      List<Integer> parts,
      List<Integer> labels) {}

  private final Map<Long, Entry> entries = new HashMap<>();

  private OptionalInt moneyScale = OptionalInt.empty();

  private TypeCatalog() {}

  /** Takes one query for each level of nesting, in a transaction. */
  static TypeCatalog read(Connection connection, Collection<Long> oids) throws SQLException {
    TypeCatalog types = new TypeCatalog();
    long[] wanted = types.missing(oids.stream());
    while (wanted.length > 0) {
      List<Entry> found = Queries.list(connection, TYPES, TypeCatalog::entry, (Object) wanted);
      found.forEach(entry -> types.entries.put(entry.oid(), entry));
      wanted = types.missing(found.stream().flatMap(entry -> entry.uses().stream()));
    }
    if (types.entries.containsKey((long) Oid.MONEY)) {
      types.moneyScale = MoneyScale.read(connection);
    }
    return types;
  }

  PgType columnType(long oid, int modifier) {
    return columnType(oid, modifier, PgType::builtIn);
  }

  /** See {@link RelationDefinition#refined}. */
  Map<Integer, PgType> refined(List<PgClass.Column> fields) {
    Map<Integer, PgType> refined = new HashMap<>();
    for (PgClass.Column field : fields) {
      PgType type =
          columnType(field.typeOid(), field.modifier(), this::refined)
              .withDimensions(Math.max(field.dimensions(), dimensions(field.typeOid())));
      if (type.kind() == Kind.MONEY
          ? moneyScale.isPresent()
          : !type.equals(columnType(field.typeOid(), field.modifier()))) {
        refined.put(field.number(), type);
      }
    }
    return refined;
  }

  /** Whether a column holds money whose scale cannot be found out. */
  boolean lacksMoneyScale(PgClass.Column field) {
    return moneyScale.isEmpty()
        && columnType(field.typeOid(), field.modifier()).kind() == Kind.MONEY;
  }

  private Optional<PgType> refined(long oid, int modifier) {
    return oid == Oid.MONEY && moneyScale.isPresent()
        ? Optional.of(PgType.money(moneyScale.getAsInt()))
        : PgType.refined(oid, modifier).or(() -> PgType.builtIn(oid, modifier));
  }

  /** Those that a domain declares. */
  private int dimensions(long oid) {
    Entry entry = entry(oid);
    return entry.base() == 0 ? 0 : Math.max(entry.dimensions(), dimensions(entry.base()));
  }

  private PgType columnType(
      long oid, int modifier, BiFunction<Long, Integer, Optional<PgType>> builtIn) {
    Entry entry = entry(oid);
    if (entry.base() != 0) {
      return columnType(entry.base(), modifier >= 0 ? modifier : entry.modifier(), builtIn);
    }
    return switch (entry.printer()) {
      case "array_out" ->
          columnType(entry.element(), modifier, builtIn).array(entry(entry.element()).delimiter());
      case "hstore_out" -> PgType.of(Kind.HSTORE);
      case "vector_out", "halfvec_out" -> PgType.of(Kind.VECTOR);
      default -> builtIn.apply(oid, modifier).orElse(PgType.TEXT);
    };
  }

  /** The type under any domains. */
  long base(long oid) {
    long base = entry(oid).base();
    return base == 0 ? oid : base(base);
  }

  /** See {@link RelationDefinition#typeParts}. */
  Map<Long, List<Integer>> parts(Collection<Long> oids) {
    Map<Long, List<Integer>> parts = new HashMap<>();
    for (long oid : oids) {
      Entry entry = entry(oid);
      if (!entry.parts().isEmpty()) {
        parts.put(oid, entry.parts());
      }
      parts.putAll(parts(entry.uses()));
    }
    return parts;
  }

  /** See {@link RelationDefinition#labels}. */
  Map<Long, List<Integer>> labels(Collection<Long> oids) {
    Map<Long, List<Integer>> labels = new HashMap<>();
    for (long oid : oids) {
      Entry type = entry(base(oid));
      Entry value = type.printer().equals("array_out") ? entry(base(type.element())) : type;
      if (value.printer().equals("enum_out")) {
        labels.put(oid, value.labels());
      }
    }
    return labels;
  }

  private long[] missing(Stream<Long> oids) {
    return oids.distinct().filter(oid -> !entries.containsKey(oid)).mapToLong(oid -> oid).toArray();
  }

  private Entry entry(long oid) {
    return requireNonNull(entries.get(oid));
  }

  private static Entry entry(ResultSet row) throws SQLException {
    String[] parts = (String[]) row.getArray("parts").getArray();
    String[] labels = CatalogNames.list(row, "labels").toArray(String[]::new);
    for (int i = 0; i < labels.length; i++) {
      parts[i] += labels[i];
    }
    return new Entry(
        row.getLong("oid"),
        row.getLong("typbasetype"),
        row.getInt("typtypmod"),
        row.getString("typdelim"),
        row.getLong("typelem"),
        row.getInt("typndims"),
        row.getString("printer"),
        List.of((Long[]) row.getArray("uses").getArray()),
        hashes(parts),
        hashes(labels));
  }

  private static List<Integer> hashes(String[] texts) {
    return Stream.of(texts).map(String::hashCode).toList();
  }
}
