package io.icewake.postgres.catalog;

import io.icewake.postgres.catalog.RelationDefinition.KeyOrigin;
import io.icewake.source.CaptureOptions;
import io.icewake.source.Finding;
import io.icewake.source.KeyCheck;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses the columns by which the mirror tells a table's rows apart. */
final class KeyChoice {
  private final PartitionTree tree;
  private final PgClass table;
  private final List<String> setting;
  private final Predicate<String> unused;
  private final List<String> partitionsKey;

  /**
   * Chooses among a table's indexes, unless the options name the key.
   *
   * @param rootNeedsIdentity whether the server rejects updates through a published partitioned
   *     table that has no replica identity of its own
   */
  KeyChoice(PartitionTree tree, CaptureOptions options, boolean rootNeedsIdentity) {
    this.tree = tree;
    this.table = tree.table();
    this.setting = options.key();
    this.unused = options.unused();
    this.partitionsKey = rootNeedsIdentity ? List.of() : sharedByPartitions();
  }

  List<String> setting() {
    return setting;
  }

  /** The key's columns; none if equal rows are counted, or there is no key that could serve. */
  List<String> columns() {
    if (!setting.isEmpty()) {
      return settingFault().isEmpty() ? setting : List.of();
    }
    return index().map(PgClass.Index::columns).filter(tree::sends).orElse(partitionsKey);
  }

  /** The index that keeps the key unique. */
  Optional<PgClass.Index> index() {
    if (setting.isEmpty()) {
      return table.logsWholeRows() ? table.primaryKey().or(this::unique) : table.identityIndex();
    }
    return Stream.concat(table.identityIndex().stream(), table.indexes().stream())
        .filter(index -> setting.containsAll(index.columns()))
        .findFirst();
  }

  /** The oldest unique index that can serve as the key once the WAL has whole rows. */
  Optional<PgClass.Index> unique() {
    return table.indexes().stream()
        .filter(index -> index.columns().stream().allMatch(this::isRequired))
        .filter(index -> index.columns().stream().noneMatch(unused))
        .findFirst();
  }

  @Nullable KeyOrigin origin() {
    if (!partitionsKey.isEmpty()) {
      return KeyOrigin.PARTITIONS;
    }
    boolean optional =
        setting.isEmpty()
            && tree.identityHolders().stream().allMatch(PgClass::logsWholeRows)
            && index().filter(index -> !index.primary()).isPresent();
    return optional ? KeyOrigin.UNIQUE_INDEX : null;
  }

  /** Why the {@code key} setting cannot be used. */
  Optional<Finding> settingFault() {
    Optional<String> indexFault =
        index().isEmpty() ? Optional.of("no index keeps it unique at all times") : Optional.empty();
    return KeyCheck.ofSetting(table.name(), setting, this::columnFault, indexFault);
  }

  private Optional<String> columnFault(String name) {
    if (tree.find(name).isEmpty()) {
      return Optional.of("the log carries no column " + name);
    }
    return isRequired(name) ? Optional.empty() : Optional.of(name + " may be null");
  }

  /** The key of one partition that the WAL gives for all, in the order of the table's columns. */
  private List<String> sharedByPartitions() {
    if (!table.isPartitioned()
        || !setting.isEmpty()
        || table.logsWholeRows()
        || table.identityIndex().or(table::primaryKey).isPresent()) {
      return List.of();
    }
    List<PgClass> leaves = tree.leaves();
    List<String> key =
        leaves.stream()
            .flatMap(leaf -> leaf.identityIndex().or(leaf::primaryKey).stream())
            .map(PgClass.Index::columns)
            .distinct()
            .filter(tree::sends)
            .filter(columns -> leaves.stream().allMatch(leaf -> leaf.logs(columns)))
            .findFirst()
            .orElse(List.of());
    return tree.sent().stream().map(PgClass.Column::name).filter(key::contains).toList();
  }

  private boolean isRequired(String name) {
    return tree.find(name).filter(PgClass.Column::required).isPresent();
  }
}
