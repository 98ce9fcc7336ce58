package io.icewake.source;

import io.icewake.failure.StandardErrorCode;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Whether some columns can be a mirror's key. */
public final class KeyCheck {
  private KeyCheck() {}

  /**
   * Checks a table's {@code key} setting against the source's catalog. An empty one passes.
   *
   * @param columnFault why a column cannot be in a key, such as "a may be null"
   * @param indexFault why the columns together may not be unique
   */
  public static Optional<Finding> ofSetting(
      TableName table,
      List<String> key,
      Function<String, Optional<String>> columnFault,
      Optional<String> indexFault) {
    if (key.isEmpty()) {
      return Optional.empty();
    }
    return (Set.copyOf(key).size() < key.size()
            ? Optional.of("it names a column twice")
            : key.stream().map(columnFault).flatMap(Optional::stream).findFirst())
        .or(() -> indexFault)
        .map(
            fault ->
                refusal(
                    table,
                    key,
                    fault,
                    "Name NOT NULL columns that have a unique index, or remove the setting."));
  }

  /** The error for a {@code key} setting that has some fault. */
  public static Finding refusal(TableName table, List<String> key, String fault, String fix) {
    String cause = "The key setting %s of %s cannot be used: %s.".formatted(key, table, fault);
    return Finding.error(StandardErrorCode.TABLE_KEY_UNUSABLE, cause, fix).on(table);
  }

  /** The first column of a shape's key that the mirror would lack. No such table can be written. */
  public static Optional<Column> missingColumn(TableShape shape, Predicate<Column> missing) {
    return shape.key().stream().map(shape.columns()::get).filter(missing).findFirst();
  }
}
