package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.util.List;
import java.util.Map;

/**
 * What a decoder must remember, also across a restart, while the WAL and the catalog are not at the
 * same moment.
 *
 * @param defaults for each column that was added with a default and that the WAL has yet to bring,
 *     the OID of a table or partition whose {@code attmissingval} is that default. The value itself
 *     is never stored, since the column may be excluded or hashed.
 * @param created the partitions that were created empty at a position that may lie ahead
 * @param attached those that were attached at such a position
 * @param strays whether rows may follow from a partition that has since left or changed its bounds
 * @param invisible transactions that wrote to partitions, and were read before the catalog showed
 *     them
 */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
@JsonPropertyOrder({"defaults", "created", "attached", "strays", "invisible"})
public record AheadOfWal(
    Map<Integer, Long> defaults,
    List<Long> created,
    List<Long> attached,
    boolean strays,
    List<Long> invisible) {
  static final AheadOfWal NONE = new AheadOfWal(Map.of(), List.of(), List.of(), false, List.of());

  /** What is empty is not stored. */
  public AheadOfWal {
    defaults = requireNonNullElse(defaults, Map.of());
    created = requireNonNullElse(created, List.of());
    attached = requireNonNullElse(attached, List.of());
    invisible = requireNonNullElse(invisible, List.of());
  }

  public AheadOfWal withDefaults(Map<Integer, Long> others) {
    return new AheadOfWal(others, created, attached, strays, invisible);
  }

  public AheadOfWal withPartitions(List<Long> nowCreated, List<Long> nowAttached) {
    return new AheadOfWal(defaults, nowCreated, nowAttached, strays, invisible);
  }

  public AheadOfWal withStrays() {
    return new AheadOfWal(defaults, created, attached, true, invisible);
  }

  public AheadOfWal withInvisible(List<Long> transactions) {
    return new AheadOfWal(defaults, created, attached, strays, transactions);
  }

  /** Once no row of an earlier arrangement of the partitions can be missed. */
  public AheadOfWal settled() {
    return new AheadOfWal(defaults, List.of(), List.of(), false, invisible);
  }
}
