package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import io.icewake.failure.SetupException;
import io.icewake.postgres.types.ClampedKeys;
import io.icewake.postgres.types.TextConverter;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The content of {@link SourceTable#details}. Equal details have equal text.
 *
 * @param catalog the latest that was seen of the table
 * @param behind the columns at the reader's place in the log, if they are not yet the catalog's
 * @param stored how the mirror stores them
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PostgresDetails(
    int version, RelationDefinition catalog, @Nullable RelationColumns behind, StoredTypes stored) {
  private static final int VERSION = 1;
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS);

  /** Details that were stored with no types are of a mirror that has its attributes' own. */
  public PostgresDetails {
    stored = requireNonNullElse(stored, StoredTypes.NONE);
  }

  /** For a table with no mirror yet. */
  public static PostgresDetails of(RelationDefinition catalog) {
    return new PostgresDetails(VERSION, catalog, null, StoredTypes.of(catalog));
  }

  public static PostgresDetails of(SourceTable table) {
    try {
      JsonNode tree = JSON.readTree(table.details().toJson());
      if (tree.path("version").asInt() == VERSION) {
        return JSON.treeToValue(tree, PostgresDetails.class);
      }
    } catch (JsonProcessingException e) {
      throw new SetupException(unreadable(table), e);
    }
    throw new SetupException(unreadable(table));
  }

  private static String unreadable(SourceTable table) {
    return "This version of icewake cannot read the stored description of %s. Use the version that wrote it, or run `icewake resync %s`."
        .formatted(table.name(), table.name());
  }

  /** The columns at the reader's place in the log. */
  public RelationColumns columns() {
    return behind == null ? catalog.columns() : behind;
  }

  /** The same mirror at a later place in the log. */
  public PostgresDetails follow(RelationDefinition later, RelationColumns logged) {
    return new PostgresDetails(
        VERSION,
        later,
        logged.equals(later.columns()) ? null : logged,
        stored.follow(columns(), logged, later));
  }

  /** See {@link io.icewake.source.TableDecoder#pinTypes}. */
  public PostgresDetails hide(Set<Integer> hidden) {
    return with(stored.hide(columns(), catalog, hidden));
  }

  public PostgresDetails with(StoredTypes types) {
    return new PostgresDetails(VERSION, catalog, behind, types);
  }

  /** One for each column. A hashed key tells an infinity from every other time by its text. */
  public TextConverter[] converters() {
    return columns().attributes().stream()
        .map(one -> new TextConverter(stored.type(one), isKey(one) && isHidden(one)))
        .toArray(TextConverter[]::new);
  }

  public boolean clampsKey(PgAttribute column) {
    return isKey(column) && !isHidden(column) && ClampedKeys.isClamped(column.type());
  }

  public ClampedKeys clampedKeys() {
    List<PgAttribute> all = columns().attributes();
    return new ClampedKeys(
        IntStream.range(0, all.size()).filter(i -> clampsKey(all.get(i))).toArray());
  }

  public TableShape shape() {
    List<Integer> numbers = columns().attributes().stream().map(PgAttribute::number).toList();
    return new TableShape(
        columns().attributes().stream()
            .map(one -> new Column(one.number(), one.name(), stored.type(one).iceberg()))
            .toList(),
        columns().key().stream().map(numbers::indexOf).toList());
  }

  private boolean isKey(PgAttribute column) {
    return columns().key().contains(column.number());
  }

  private boolean isHidden(PgAttribute column) {
    return stored.hidden().contains(column.number());
  }

  public SourceTable table(TableName name, String id) {
    try {
      return new SourceTable(name, id, shape(), JSON.writeValueAsString(this));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
