package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import io.icewake.postgres.types.PgType;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the catalog said of a table at one moment.
 *
 * @param unsent the numbers of generated columns that the WAL does not carry
 * @param filled the numbers of columns that were added with a default, until the next rewrite
 * @param keyIndex the index that keeps the key unique, if the WAL would not show it being dropped
 * @param file the table's {@code relfilenode}
 * @param toast the OID of its TOAST table, or 0
 * @param partitions all of them, at any depth
 * @param typeParts for each enum and composite type in use, hashes of what shapes its text
 * @param labels for each column type that is an enum or an array of one, its labels' hash codes
 * @param refined by column number, the type that a new mirror starts with where that is not the
 *     attribute's own, and that of each {@code money} column whose scale is known
 * @param keyOrigin null if the table has no key, or the one that it or the settings declare
 */
public record RelationDefinition(
    RelationColumns columns,
    List<Integer> unsent,
    List<Integer> filled,
    long keyIndex,
    long file,
    long toast,
    Membership membership,
    List<Partition> partitions,
    Map<Long, List<Integer>> typeParts,
    Map<Long, List<Integer>> labels,
    Map<Integer, PgType> refined,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable KeyOrigin keyOrigin) {

  /** Where icewake found a key for a table that declares none. */
  public enum KeyOrigin {
    /** A unique index. The WAL has whole rows, so the table can also be mirrored without it. */
    UNIQUE_INDEX,
    /** The partitions' own keys. Nothing in the source keeps two partitions from sharing one. */
    PARTITIONS;

    /** What to tell the user when a key of {@link #PARTITIONS} repeats. */
    public static final String REPEAT_FIX =
        "Only its partitions have keys, so PostgreSQL lets a key repeat across them. Set REPLICA"
            + " IDENTITY FULL on the table and on each partition, and it is mirrored by whole rows.";
  }

  /** A stored definition may lack {@code refined}. */
  public RelationDefinition {
    refined = requireNonNullElse(refined, Map.of());
  }

  /** The same table with its equal rows counted. */
  public RelationDefinition withoutKey() {
    return new RelationDefinition(
        new RelationColumns(columns.attributes(), columns.highest(), columns.identity(), List.of()),
        unsent,
        filled,
        0,
        file,
        toast,
        membership,
        partitions,
        typeParts,
        labels,
        refined,
        null);
  }

  /**
   * How the table comes to be in the publication.
   *
   * @param oid of the catalog row that puts it there, or 0
   * @param listed whether by its own name, which keeps it from being made unlogged
   */
  public record Membership(long oid, boolean listed) {}

  /**
   * One partition.
   *
   * @param file its {@code relfilenode}
   * @param link the transaction that attached it
   * @param bornEmpty whether it was created as a partition and has not been rewritten
   */
  @JsonFormat(shape = JsonFormat.Shape.ARRAY)
  @JsonPropertyOrder({"oid", "file", "link", "bornEmpty"})
  public record Partition(long oid, long file, long link, boolean bornEmpty) {}
}
