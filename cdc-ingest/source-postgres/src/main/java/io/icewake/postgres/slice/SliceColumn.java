package io.icewake.postgres.slice;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import io.icewake.source.SourceTable;
import java.nio.charset.Charset;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * How the server compares one column with a mirror's values. Each condition is null for a null.
 *
 * @param type as the mirror stores it
 * @param operators the quoted schema of the operators that its indexes know, if there are any
 * @param deterministic whether its collation takes only the same bytes as equal
 * @param bytewise whether its collation orders by bytes
 * @param charset holds the text that is sure to reach the database as it was read
 */
record SliceColumn(
    PgAttribute attribute,
    PgType type,
    @Nullable String operators,
    boolean isEnum,
    boolean deterministic,
    boolean bytewise,
    Charset charset) {
  private static final String BUILT_IN = "pg_catalog";

  // No operator takes a domain over an enum.
  private static final String QUERY =
      """
      SELECT CASE WHEN t.typtype = 'e' AND a.atttypid = t.oid OR t.oid = 'varchar'::regtype THEN 'pg_catalog'
          ELSE (SELECT o.oprnamespace::regnamespace::text FROM pg_opclass k
            JOIN pg_amop m ON m.amopfamily = k.opcfamily AND m.amopstrategy = 3
              AND m.amoplefttype = k.opcintype AND m.amoprighttype = k.opcintype
            JOIN pg_operator o ON o.oid = m.amopopr
            WHERE k.opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree') AND k.opcdefault
              AND k.opcintype = t.oid AND o.oprname = '=' AND has_schema_privilege(o.oprnamespace, 'USAGE'))
        END,
        t.typtype = 'e', coalesce(c.collisdeterministic, true),
        CASE c.collprovider WHEN 'b' THEN true WHEN 'c' THEN c.collcollate IN ('C', 'POSIX')
          WHEN 'd' THEN (SELECT CASE coalesce(to_jsonb(d) ->> 'datlocprovider', 'c')
              WHEN 'b' THEN true WHEN 'c' THEN datcollate IN ('C', 'POSIX') END
            FROM pg_database d WHERE datname = current_database()) END,
        getdatabaseencoding()
      FROM unnest(?::int4[], ?::int8[]::oid[]) WITH ORDINALITY given(number, base, place)
        LEFT JOIN pg_attribute a ON a.attrelid = ?::int8::oid AND a.attnum = given.number
        LEFT JOIN pg_type t ON t.oid = given.base LEFT JOIN pg_collation c ON c.oid = a.attcollation
      ORDER BY place
      """;

  /** Those of these columns that the table has. */
  static List<SliceColumn> read(
      Connection connection, SourceTable table, Collection<Integer> numbers) throws SQLException {
    PostgresDetails details = PostgresDetails.of(table);
    List<PgAttribute> wanted =
        numbers.stream().flatMap(number -> details.columns().find(number).stream()).toList();
    Queries.RowReader<SliceColumn> reader =
        row -> {
          PgAttribute column = wanted.get(row.getRow() - 1);
          String encoding = row.getString(5);
          return new SliceColumn(
              column,
              details.stored().type(column),
              row.getString(1),
              row.getBoolean(2),
              row.getBoolean(3),
              row.getBoolean(4),
              switch (encoding) {
                case "UTF8", "SQL_ASCII" -> UTF_8;
                case "LATIN1" -> ISO_8859_1;
                default -> US_ASCII;
              });
        };
    return Queries.list(
        connection,
        QUERY,
        reader,
        wanted.stream().mapToInt(PgAttribute::number).toArray(),
        wanted.stream().mapToLong(PgAttribute::baseOid).toArray(),
        Long.parseLong(table.id()));
  }

  String name() {
    return PgSql.identifier(attribute.name());
  }

  boolean hasLiterals() {
    return operators != null && PgLiterals.exist(type);
  }

  /** Whether {@link #compare} can follow Iceberg's order. */
  boolean hasIcebergOrder() {
    return hasLiterals()
        && switch (type.kind()) {
          case BOOLEAN, INT, LONG, DECIMAL, NUMERIC, DATE, TIMESTAMP, TIMESTAMPTZ, BINARY -> true;
          case TEXT -> attribute.baseOid() == Oid.UUID || (isText() && !charset.equals(US_ASCII));
          default -> false;
        };
  }

  /** Whether the column's own order, which its indexes have, is Iceberg's. */
  boolean sortsAsIceberg() {
    return hasIcebergOrder() && (bytewise || !isText());
  }

  /** Whether all that the server takes as equal to a value is that value in the mirror too. */
  boolean equalsExactly(Object value) {
    return switch (type.kind()) {
      case CHAR -> deterministic && !value.toString().endsWith(" ");
      case TEXT -> isEnum || attribute.baseOid() == Oid.UUID || (isText() && deterministic);
      default -> hasIcebergOrder();
    };
  }

  /** Holds at least for the rows that have one of these values in the mirror. */
  Optional<String> equalsAny(Collection<Object> values) {
    List<String> texts = new ArrayList<>();
    for (Object value : values) {
      Optional<String> text = text(value);
      if (text.isEmpty()) {
        return Optional.empty();
      }
      texts.add(text.get());
      PgLiterals.infinityClampedTo(type, value).ifPresent(texts::add);
    }
    if (texts.size() == 1) {
      return Optional.of(name() + operator("=") + constant(texts.get(0), ""));
    }
    String array =
        texts.stream()
            .map(text -> '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"')
            .collect(Collectors.joining(",", "{", "}"));
    return Optional.of(name() + operator("=") + "ANY (" + constant(array, "[]") + ")");
  }

  /** Compares the column with a value, in Iceberg's order or in its own. */
  Optional<String> compare(String operator, Object value, boolean asIceberg) {
    return literal(value).map(literal -> operand(value, asIceberg) + operator(operator) + literal);
  }

  /** Whether a comparison of rows, which an index can follow, may stand for {@link #compare}. */
  boolean comparesPlainly(Object value, boolean asIceberg) {
    return BUILT_IN.equals(operators) && operand(value, asIceberg).equals(name());
  }

  Optional<String> literal(Object value) {
    return text(value).map(text -> constant(text, ""));
  }

  private String operand(Object value, boolean asIceberg) {
    if (PgLiterals.reachesLimit(type, value)) {
      return PgLiterals.clamped(name(), type);
    }
    return asIceberg && !sortsAsIceberg() ? name() + " COLLATE \"C\"" : name();
  }

  private Optional<String> text(Object value) {
    if (!hasLiterals()) {
      return Optional.empty();
    }
    return PgLiterals.text(type, value)
        .filter(text -> text.indexOf(0) < 0 && charset.newEncoder().canEncode(text))
        .filter(text -> attribute.baseOid() != Oid.UUID || PgLiterals.isUuid(text));
  }

  /** A constant takes the column's type, but an integer may be too large for that. */
  private String constant(String text, String brackets) {
    boolean integer = type.kind() == Kind.INT || type.kind() == Kind.LONG;
    return PgSql.literal(text) + (integer ? "::int8" + brackets : "");
  }

  private String operator(String name) {
    return BUILT_IN.equals(operators)
        ? " " + name + " "
        : " OPERATOR(" + operators + "." + name + ") ";
  }

  private boolean isText() {
    return attribute.baseOid() == Oid.TEXT || attribute.baseOid() == Oid.VARCHAR;
  }
}
