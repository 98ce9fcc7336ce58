package io.icewake.postgres.types;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.util.Optional;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.postgresql.core.Oid;

/**
 * How a column's text is read, and the Iceberg type that it gets.
 *
 * @param kind of the value, or of an array's elements
 * @param precision of a decimal, else 0
 * @param scale of a decimal, else 0
 * @param delimiter what parts an array's elements; empty if the column is no array
 * @param dimensions of an array, else 0
 */
@JsonFormat(shape = JsonFormat.Shape.ARRAY)
@JsonPropertyOrder({"kind", "precision", "scale", "delimiter", "dimensions"})
public record PgType(Kind kind, int precision, int scale, String delimiter, int dimensions) {
  public static final PgType TEXT = of(Kind.TEXT);

  static final int MAX_PRECISION = 38;
  private static final int MAX_DIMENSIONS = 6;
  private static final int MONEY_DIGITS = 19;
  private static final int MODIFIER_OFFSET = 4;

  /** The forms of text. Their names are stored. */
  public enum Kind {
    BOOLEAN,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    DECIMAL,
    MONEY,
    DATE,
    TIMESTAMP,
    TIMESTAMPTZ,
    BINARY,
    HSTORE,
    VECTOR,
    TEXT,
    /** An unconstrained {@code numeric} as a decimal, whose scale is the mirror's own choice. */
    NUMERIC,
    /** The same as text with no trailing zeros, in a key that was a decimal before. */
    NUMERIC_KEY,
    /** Text whose trailing spaces mean nothing. */
    CHAR
  }

  /** A stored array's type may lack its dimensions, and the catalog's may have none or too many. */
  public PgType {
    dimensions = delimiter.isEmpty() ? 0 : Math.min(Math.max(dimensions, 1), MAX_DIMENSIONS);
  }

  public PgType(Kind kind, int precision, int scale, String delimiter) {
    this(kind, precision, scale, delimiter, 1);
  }

  public static PgType of(Kind kind) {
    return new PgType(kind, 0, 0, "");
  }

  /** A common type that has the same OID on every server. */
  public static Optional<PgType> builtIn(long oid, int modifier) {
    return Optional.ofNullable(
        switch ((int) oid) {
          case Oid.BOOL -> of(Kind.BOOLEAN);
          case Oid.INT2, Oid.INT4 -> of(Kind.INT);
          case Oid.INT8 -> of(Kind.LONG);
          case Oid.FLOAT4 -> of(Kind.FLOAT);
          case Oid.FLOAT8 -> of(Kind.DOUBLE);
          case Oid.NUMERIC -> constrained(modifier);
          case Oid.MONEY -> money(2);
          case Oid.DATE -> of(Kind.DATE);
          case Oid.TIMESTAMP -> of(Kind.TIMESTAMP);
          case Oid.TIMESTAMPTZ -> of(Kind.TIMESTAMPTZ);
          case Oid.BYTEA -> of(Kind.BINARY);
          case Oid.TEXT, Oid.VARCHAR, Oid.BPCHAR, Oid.UUID, Oid.JSON, Oid.JSONB -> TEXT;
          default -> null;
        });
  }

  /** The types that answer a query better than their {@link #builtIn} ones, apart from money. */
  public static Optional<PgType> refined(long oid, int modifier) {
    if (oid == Oid.NUMERIC && modifier < MODIFIER_OFFSET) {
      return Optional.of(TEXT.numeric(NumericDigits.USUAL_SCALE));
    }
    return oid == Oid.BPCHAR ? Optional.of(of(Kind.CHAR)) : Optional.empty();
  }

  public static PgType money(int scale) {
    return new PgType(Kind.MONEY, MONEY_DIGITS, scale, "");
  }

  /** Iceberg has no negative scale and none above the precision, so those take more digits. */
  private static PgType constrained(int modifier) {
    if (modifier < MODIFIER_OFFSET) {
      return TEXT;
    }
    int packed = modifier - MODIFIER_OFFSET;
    int scale = ((packed & 0x7ff) ^ 0x400) - 0x400;
    int precision = scale < 0 ? (packed >>> 16) - scale : Math.max(packed >>> 16, scale);
    return precision > MAX_PRECISION
        ? TEXT
        : new PgType(Kind.DECIMAL, precision, Math.max(scale, 0), "");
  }

  /** An array of this type. Elements that are collections themselves stay text. */
  public PgType array(String between) {
    boolean collection = !delimiter.isEmpty() || kind == Kind.HSTORE || kind == Kind.VECTOR;
    return collection
        ? new PgType(Kind.TEXT, 0, 0, between)
        : new PgType(kind, precision, scale, between);
  }

  public PgType withDimensions(int count) {
    return new PgType(kind, precision, scale, delimiter, count);
  }

  /** An unconstrained {@code numeric} of these dimensions, as a decimal. */
  public PgType numeric(int chosenScale) {
    return new PgType(Kind.NUMERIC, MAX_PRECISION, chosenScale, delimiter, dimensions);
  }

  /** The same as text. */
  public PgType text(boolean withoutTrailingZeros) {
    return new PgType(
        withoutTrailingZeros ? Kind.NUMERIC_KEY : Kind.TEXT, 0, 0, delimiter, dimensions);
  }

  /** Whether Iceberg can read values that were written as this type as the other one. */
  public boolean widensTo(PgType other) {
    return kind == other.kind
        && delimiter.equals(other.delimiter)
        && scale == other.scale
        && precision <= other.precision;
  }

  public Type iceberg() {
    Type type =
        switch (kind) {
          case BOOLEAN -> Types.BooleanType.get();
          case INT -> Types.IntegerType.get();
          case LONG -> Types.LongType.get();
          case FLOAT -> Types.FloatType.get();
          case DOUBLE -> Types.DoubleType.get();
          case DECIMAL, MONEY, NUMERIC -> Types.DecimalType.of(precision, scale);
          case DATE -> Types.DateType.get();
          case TIMESTAMP -> Types.TimestampType.withoutZone();
          case TIMESTAMPTZ -> Types.TimestampType.withZone();
          case BINARY -> Types.BinaryType.get();
          case HSTORE ->
              Types.MapType.ofOptional(1, 2, Types.StringType.get(), Types.StringType.get());
          case VECTOR -> Types.ListType.ofOptional(1, Types.FloatType.get());
          case TEXT, CHAR, NUMERIC_KEY -> Types.StringType.get();
        };
    for (int id = dimensions; id > 0; id--) {
      type = Types.ListType.ofOptional(id, type);
    }
    return type;
  }
}
