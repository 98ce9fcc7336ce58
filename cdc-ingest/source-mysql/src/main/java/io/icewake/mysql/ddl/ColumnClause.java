package io.icewake.mysql.ddl;

import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A column as ADD, MODIFY or CHANGE defines it.
 *
 * @param field its id is 0, and it is nullable if it may be
 * @param surelyNullable whether it is nullable whatever the session's settings
 * @param initial what it has in the rows that a table already has, if that is certain
 * @param after the column that it goes after; empty for FIRST, and null for no move
 */
record ColumnClause(
    ColumnDefinition field,
    boolean surelyNullable,
    Optional<AddedValue> initial,
    @Nullable String after) {
  /** The attributes that leave old values alone, and are followed by words of their own. */
  private static final Pattern WITH_OPERAND =
      Pattern.compile(
          "DEFAULT|ON|REFERENCES|COMMENT|CONSTRAINT|CHECK|GENERATED|AS|SRID|REF_SYSTEM_ID|COMPRESSED"
              + "|COLUMN_FORMAT|STORAGE|(SECONDARY_)?ENGINE_ATTRIBUTE");

  static ColumnClause read(
      TokenCursor cursor, String tableCharset, SessionSettings session, boolean mariadb) {
    String name = cursor.name();
    UnsupportedDdlException.throwIf(session.redefines(cursor.keyword()));
    TypeParser parser = new TypeParser(cursor, tableCharset);
    boolean notNull = parser.isSerial();
    boolean counts = parser.isSerial();
    boolean saysNull = false;
    List<TokenCursor> defaults = new ArrayList<>();
    boolean generated = false;
    boolean updates = false;
    boolean inOperand = false;
    String after = null;
    while (!cursor.isAtEnd()) {
      if (parser.takeAttribute(cursor)
          || cursor.take("UNIQUE", "KEY")
          || cursor.take("SET", "NULL")
          || cursor.take("SET", "DEFAULT")) {
        continue;
      }
      String keyword = cursor.next().keyword();
      inOperand |= WITH_OPERAND.matcher(keyword).matches();
      switch (keyword) {
        case "NOT" -> notNull |= cursor.take("NULL");
        case "NULL" -> saysNull = true;
        case "DEFAULT" -> {
          defaults.add(new TokenCursor(cursor.rest()));
          cursor.take("NULL");
        }
        case "UPDATE" -> updates = true;
        case "AUTO_INCREMENT", "SERIAL" -> counts = true;
        case "AS" -> generated = true;
        case "FIRST" -> after = "";
        case "AFTER" -> after = cursor.name();
        case "REFERENCES" -> cursor.name();
        case "KEY" -> throw new UnsupportedDdlException(AlterTable.KEY_CHANGED);
        case "VERSIONING" -> throw new UnsupportedDdlException();
        case "UNIQUE", "VISIBLE", "INVISIBLE", "SIGNED", "BINARY" -> {}
        default -> {
          UnsupportedDdlException.throwIf(!inOperand);
        }
      }
    }
    MysqlType type = parser.type(mariadb);
    boolean nullable = !notNull && !counts;
    // Unless it says NULL, a timestamp's default and nullability depend on a session's settings.
    boolean plain = type.kind() != TypeKind.TIMESTAMP || session.explicitDefaults();
    boolean surelyNullable = nullable && (saysNull || plain);
    Optional<AddedValue> initial = Optional.empty();
    if (!generated && !counts && !(notNull && saysNull) && defaults.size() <= 1) {
      if (!defaults.isEmpty()) {
        initial = AddedValue.take(defaults.get(0), type, surelyNullable, session, mariadb);
      } else if (surelyNullable) {
        initial = Optional.of(AddedValue.NULL);
      } else if (plain && !updates) {
        // The session may have converted an enum's labels.
        boolean exact = type.labels().isEmpty() || session.keepsStrings(false);
        initial = AddedValue.implicit(type).filter(one -> exact);
      }
    }
    GenerationKind generation = generated ? GenerationKind.UNCLASSIFIED : GenerationKind.NONE;
    return new ColumnClause(
        new ColumnDefinition(0, name, type, nullable, generation, counts, List.of()),
        surelyNullable,
        initial,
        after);
  }

  ColumnClause as(int id) {
    return new ColumnClause(field.as(id, field.name()), surelyNullable, initial, after);
  }
}
