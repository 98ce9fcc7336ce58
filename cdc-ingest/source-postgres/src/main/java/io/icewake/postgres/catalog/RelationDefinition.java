package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import io.icewake.postgres.types.PgType;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the catalog said of a table at one moment.
 *
 * @param unsent the numbers of generated columns that the WAL does not carry
 * @param filled the numbers of columns that were added with a default, until the next rewrite
 * @param keyIndex the index that keeps the key unique, if the WAL would not show it being dropped
 * @param keyConstraint the constraint that this index belongs to, or 0
 * @param file the table's {@code relfilenode}
 * @param toast the OID of its TOAST table, or 0
 * @param defaults by column number, the OID of each default in {@code pg_attrdef}; only for a table
 *     with a file and no TOAST table
 * @param partitions all of them, at any depth, in order of OID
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
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) long keyConstraint,
    long file,
    long toast,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) Map<Integer, Long> defaults,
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

  /** A stored definition may lack {@code defaults} and {@code refined}. */
  public RelationDefinition {
    defaults = requireNonNullElse(defaults, Map.of());
    refined = requireNonNullElse(refined, Map.of());
  }

  /** The same table with its equal rows counted. */
  public RelationDefinition withoutKey() {
    return new RelationDefinition(
        new RelationColumns(columns.attributes(), columns.highest(), columns.identity(), List.of()),
        unsent,
        filled,
        0,
        0,
        file,
        toast,
        defaults,
        membership,
        partitions,
        typeParts,
        labels,
        refined,
        null);
  }

  /** The same table with no values of these columns in its partitions' bounds. */
  public RelationDefinition withoutBoundsOn(List<Integer> numbers) {
    if (numbers.isEmpty() || partitions.stream().noneMatch(one -> one.hasBoundOn(numbers))) {
      return this;
    }
    return new RelationDefinition(
        columns,
        unsent,
        filled,
        keyIndex,
        keyConstraint,
        file,
        toast,
        defaults,
        membership,
        partitions.stream().map(partition -> partition.withoutBoundOn(numbers)).toList(),
        typeParts,
        labels,
        refined,
        keyOrigin);
  }

  /** Whether a column is known to have the very default that it had at another moment. */
  public boolean hasSameDefault(int column, RelationDefinition other) {
    return defaults.containsKey(column) && defaults.get(column).equals(other.defaults.get(column));
  }

  /**
   * How the table comes to be in the publication.
   *
   * @param oid of the catalog row that puts it there, or 0
   * @param listed whether by its own name, which keeps it from being made unlogged
   * @param moved if by its schema, the transaction that put it in that schema; else, or if that was
   *     not stored, 0
   */
  public record Membership(
      long oid, boolean listed, @JsonInclude(JsonInclude.Include.NON_DEFAULT) long moved) {
    /** Whether the table has been in the publication since an earlier moment. */
    public boolean continues(Membership earlier) {
      return oid == earlier.oid
          && listed == earlier.listed
          && (earlier.moved == 0 || moved == earlier.moved);
    }
  }

  /**
   * One partition.
   *
   * @param file its {@code relfilenode}; 0 if it is partitioned itself
   * @param link the transaction that attached it
   * @param bornEmpty whether it was created as a partition and has not been rewritten
   * @param bound null if it was stored without one
   */
  @JsonFormat(shape = JsonFormat.Shape.ARRAY)
  @JsonPropertyOrder({"oid", "file", "link", "bornEmpty", "bound"})
  public record Partition(
      long oid, long file, long link, boolean bornEmpty, @Nullable PartitionBound bound) {
    @JsonIgnore
    public boolean isLeaf() {
      return file != 0;
    }

    private boolean hasBoundOn(List<Integer> numbers) {
      return bound != null && !Collections.disjoint(bound.columns(), numbers);
    }

    private Partition withoutBoundOn(List<Integer> numbers) {
      if (bound == null || !hasBoundOn(numbers)) {
        return this;
      }
      return new Partition(
          oid,
          file,
          link,
          bornEmpty,
          PartitionBound.withoutValues(bound.parent(), PartitionBound.OPAQUE));
    }
  }
}
