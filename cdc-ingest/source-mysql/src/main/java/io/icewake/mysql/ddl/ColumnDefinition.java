package io.icewake.mysql.ddl;

import com.fasterxml.jackson.annotation.JsonAlias;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One column of a table.
 *
 * @param id given by icewake, since the server has none that lasts
 * @param counts whether it is {@code AUTO_INCREMENT}
 * @param doubted labels in which a question mark may stand for another character
 */
public record ColumnDefinition(
    int id,
    String name,
    MysqlType type,
    boolean nullable,
    @JsonAlias("generated") GenerationKind generation,
    boolean counts,
    List<String> doubted) {
  public ColumnDefinition as(int otherId, String otherName) {
    return new ColumnDefinition(otherId, otherName, type, nullable, generation, counts, doubted);
  }

  public ColumnDefinition withGeneration(GenerationKind other) {
    return new ColumnDefinition(id, name, type, nullable, other, counts, doubted);
  }

  /** Whether the mirror has it. */
  public boolean mirrored() {
    return generation != GenerationKind.SESSION_VIRTUAL;
  }

  public ColumnDefinition withLabels(List<String> labels, List<String> inDoubt) {
    return new ColumnDefinition(
        id, name, type.withLabels(labels), nullable, generation, counts, inDoubt);
  }

  /** Whether a value of this column has a label that is in doubt. */
  public boolean isDoubted(@Nullable Object value) {
    return !doubted.isEmpty()
        && value instanceof String text
        && Stream.of(type.kind() == TypeKind.SET ? text.split(",", -1) : new String[] {text})
            .anyMatch(doubted::contains);
  }
}
