package io.icewake.postgres.catalog;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import io.icewake.postgres.types.PgType;

/**
 * A column that the WAL carries.
 *
 * @param number its {@code attnum}
 * @param baseOid the type under any domains
 * @param version the transaction that last altered the column; 0 if not known
 */
@JsonFormat(shape = JsonFormat.Shape.ARRAY)
@JsonPropertyOrder({"number", "name", "typeOid", "modifier", "baseOid", "type", "version"})
public record PgAttribute(
    int number, String name, long typeOid, int modifier, long baseOid, PgType type, long version) {

  public boolean hasType(long otherOid, int otherModifier) {
    return typeOid == otherOid && modifier == otherModifier;
  }

  /** Whether the WAL would say the same of both. */
  public boolean looksLike(PgAttribute other) {
    return name.equals(other.name) && hasType(other.typeOid, other.modifier);
  }

  public PgAttribute renamed(String newName) {
    return new PgAttribute(number, newName, typeOid, modifier, baseOid, type, 0);
  }
}
