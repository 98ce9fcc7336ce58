package io.icewake.plugin.bridge;

import static java.util.Objects.requireNonNull;

import io.debezium.relational.Column;
import io.debezium.relational.RelationalDatabaseSchema;
import io.debezium.relational.TableId;
import io.debezium.relational.ValueConverter;
import io.debezium.relational.ValueConverterProvider;
import io.icewake.connect.EnvelopeDecoder;
import java.lang.reflect.Field;
import java.util.List;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.jspecify.annotations.Nullable;

/**
 * Reaches what Debezium has no setting or interface for. A release that lacks one of these fields
 * fails as it starts.
 */
final class ConnectorRepairs {
  private ConnectorRepairs() {}

  /**
   * Debezium makes up a zero or a default for a null in a NOT NULL column. MySQL's zero date is
   * such a null, and so is one that PostgreSQL logged before the column became NOT NULL. It also
   * drops the leading zeros of PostgreSQL's varying bit strings.
   *
   * @param placeholder stands for a value that the source did not send
   */
  static void keepValues(RelationalDatabaseSchema schema, String placeholder)
      throws ReflectiveOperationException {
    Object builder = field(schema, "schemaBuilder").get(schema);
    Field provider = field(builder, "valueConverterProvider");
    provider.set(
        builder, new ExactValues((ValueConverterProvider) provider.get(builder), placeholder));
    for (TableId id : List.copyOf(schema.tableIds())) {
      schema.refresh(schema.tableFor(id));
    }
  }

  static Field field(Object owner, String name) throws NoSuchFieldException {
    Field found = null;
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        found = field.getName().equals(name) ? field : found;
      }
    }
    if (found == null) {
      throw new NoSuchFieldException(
          "this release of Debezium has no " + name + " in " + owner.getClass().getName());
    }
    found.setAccessible(true);
    return found;
  }

  private record ExactValues(ValueConverterProvider own, String placeholder)
      implements ValueConverterProvider {
    @Override
    public @Nullable SchemaBuilder schemaBuilder(Column column) {
      SchemaBuilder builder = isVarbit(column) ? new BitText() : own.schemaBuilder(column);
      return builder == null || column.isOptional()
          ? builder
          : builder.optional().parameter(EnvelopeDecoder.REQUIRED, "true");
    }

    /** In an optional field, Debezium would give null for a value that it cannot convert. */
    @Override
    public @Nullable ValueConverter converter(
        Column column, org.apache.kafka.connect.data.Field field) {
      ValueConverter converter = isVarbit(column) ? this::bits : own.converter(column, field);
      return converter == null || column.isOptional()
          ? converter
          : value -> value == null ? null : requireNonNull(converter.convert(value));
    }

    /** Debezium's mark for an untouched TOAST value is a bare object. */
    private @Nullable Object bits(@Nullable Object value) {
      return value == null
          ? null
          : value.getClass() == Object.class ? placeholder : value.toString();
    }

    /** One of a single bit is a boolean. */
    private static boolean isVarbit(Column column) {
      return "varbit".equals(column.typeName()) && column.length() != 1;
    }
  }

  /** Debezium would give it its default as bytes. */
  private static final class BitText extends SchemaBuilder {
    BitText() {
      super(Type.STRING);
    }

    @Override
    public SchemaBuilder defaultValue(Object value) {
      return this;
    }
  }
}
