package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.postgres.types.ClampedKeys;
import io.icewake.postgres.types.TextConverter;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDetails;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * PostgreSQL's {@link SourceTable#details}. The names of all components, at any depth, are stored.
 *
 * @param catalog the latest that was seen of the table
 * @param behind the columns at the reader's position in the WAL, if they are not yet the catalog's
 * @param stored how the mirror stores them
 * @param ahead what else the reader has yet to reach
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PostgresDetails(
    int version,
    RelationDefinition catalog,
    @Nullable RelationColumns behind,
    StoredTypes stored,
    AheadOfWal ahead)
    implements TableDetails {
  private static final int VERSION = 1;

  /** Fails on a field that it does not know, which a later release may need for a right answer. */
  private static final ObjectMapper STRICT = new ObjectMapper();

  /**
   * Details that were stored with no types are of a mirror that has its attributes' own. A pinned
   * column is excluded or hashed, so no bound may show its values.
   */
  public PostgresDetails {
    stored = requireNonNullElse(stored, StoredTypes.NONE);
    ahead = requireNonNullElse(ahead, AheadOfWal.NONE);
    catalog = catalog.withoutBoundsOn(stored.pinned());
  }

  /** For a table with no mirror yet. */
  public static PostgresDetails of(RelationDefinition catalog) {
    return new PostgresDetails(VERSION, catalog, null, StoredTypes.of(catalog), AheadOfWal.NONE);
  }

  public static PostgresDetails of(SourceTable table) {
    return (PostgresDetails) table.details();
  }

  /** Reads what {@link #toJson} wrote, in this release or an earlier one. */
  public static PostgresDetails parse(TableName table, String json) {
    Problem unreadable =
        new Problem(
            StandardErrorCode.STATE_FORMAT_UNSUPPORTED,
            "This version of icewake cannot read the stored description of " + table + ".",
            "Use the version that wrote it, or run `icewake resync " + table + "`.");
    try {
      JsonNode tree = STRICT.readTree(json);
      if (tree.path("version").asInt() != VERSION) {
        throw new SetupException(unreadable);
      }
      return STRICT.treeToValue(tree, PostgresDetails.class);
    } catch (JsonProcessingException e) {
      throw new SetupException(unreadable, e);
    }
  }

  @Override
  public String toJson() {
    return Json.write(this);
  }

  /** It is stored only while there is something to remember. */
  @JsonProperty("ahead")
  @Nullable AheadOfWal storedAhead() {
    return ahead.equals(AheadOfWal.NONE) ? null : ahead;
  }

  /** The columns at the reader's position in the WAL. */
  public RelationColumns columns() {
    return behind == null ? catalog.columns() : behind;
  }

  /** The same mirror at a later position in the WAL. */
  public PostgresDetails follow(RelationDefinition later, RelationColumns logged) {
    return new PostgresDetails(
        VERSION,
        later,
        logged.equals(later.columns()) ? null : logged,
        stored.follow(columns(), logged, later),
        ahead);
  }

  /** See {@link io.icewake.source.TableDecoder#pinTypes}. */
  public PostgresDetails pin(Set<Integer> pinned) {
    return with(stored.pin(columns(), catalog, pinned));
  }

  /** See {@link io.icewake.source.Source#droppedPartitions}. */
  public Slice partitionsDroppedBy(PostgresDetails later) {
    PartitionLayout layout = new PartitionLayout(catalog);
    return Slice.anyOf(
        layout.leftBy(new PartitionLayout(later.catalog)).stream()
            .map(partition -> layout.rows(partition, this).rows())
            .toList());
  }

  public PostgresDetails with(StoredTypes types) {
    return new PostgresDetails(VERSION, catalog, behind, types, ahead);
  }

  public PostgresDetails with(AheadOfWal other) {
    return other.equals(ahead)
        ? this
        : new PostgresDetails(VERSION, catalog, behind, stored, other);
  }

  /** One for each column. A pinned key column does not clamp an infinity, but keeps its text. */
  public TextConverter[] converters() {
    return columns().attributes().stream()
        .map(one -> new TextConverter(stored.type(one), isKey(one) && isPinned(one)))
        .toArray(TextConverter[]::new);
  }

  public boolean clampsKey(PgAttribute column) {
    return isKey(column) && !isPinned(column) && ClampedKeys.isClamped(column.type());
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

  private boolean isPinned(PgAttribute column) {
    return stored.pinned().contains(column.number());
  }

  public SourceTable table(TableName name, String id) {
    return new SourceTable(name, id, shape(), this);
  }
}
