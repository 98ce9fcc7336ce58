package io.icewake.mysql.decode;

import io.icewake.mysql.binlog.BinlogSchemaChange;
import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.GenerationKind;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.ddl.TableEffect.Altered;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.ChangedRow;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.SchemaChangeEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Follows, for one table, the foreign keys whose actions InnoDB carries out and does not log. */
final class CascadeDecoder implements ForeignKeyDecoder {
  private final String id;
  private final Supplier<MysqlTableDetails> table;
  private final DecoderContext context;
  private final ForeignKeyTracker tracker;
  private ForeignKeyGraph graph = ForeignKeyGraph.none("");
  private List<ForeignKey> keys = List.of();
  private final Map<String, List<ParentKeyReader>> parents = new HashMap<>();

  /** For a table that was stored without its keys: where the catalog stood when they were read. */
  private @Nullable BinlogPosition adopted;

  /** Takes the table as its own decoder has followed it so far. */
  CascadeDecoder(String id, Supplier<MysqlTableDetails> table, DecoderContext context) {
    this.id = id;
    this.table = table;
    this.context = context;
    tracker =
        new ForeignKeyTracker(
            id, context, () -> table.get().state() == MysqlTableDetails.State.RENAMED);
    ForeignKeyGraph stored = table.get().ancestry();
    set(stored == null ? adopt(table.get().asOf()) : stored);
  }

  ForeignKeyGraph graph() {
    return graph;
  }

  @Override
  public void applyToAncestor(SchemaChangeEvent event) {
    if (!event.tableId().equals(id)) {
      apply((BinlogSchemaChange) event, definition());
    }
  }

  /** Takes a change of the table or of an ancestor, and the table's definition before it. */
  void apply(BinlogSchemaChange change, TableDefinition before) {
    if (!graph.doubt().isEmpty() || table.get().state() == MysqlTableDetails.State.GONE) {
      return;
    }
    if (adopted != null
        && !adopted.isBefore(change.position())
        && change.effect() instanceof Altered altered
        && altered.mayDropForeignKey()) {
      distrust("it was mirrored without the actions of a foreign key that was since dropped");
    } else {
      set(tracker.follow(graph, change.effect(), change.position().text(), before));
    }
  }

  /** Takes the keys that a schema poll has found, if it could read them. */
  void reconcile(@Nullable ForeignKeyGraph seen) {
    if (seen != null && graph.doubt().isEmpty() && !seen.matches(graph)) {
      boolean overtaken = BinlogPosition.isBefore(seen.asOf(), graph.asOf());
      // A change reaches the binlog a moment before the catalog, so one look proves nothing.
      if (!overtaken && context.graph(id, "").filter(seen::matches).isPresent()) {
        distrust("its foreign keys differ from what the log has led to");
      }
    }
  }

  @Override
  public List<ForeignKey> keys() {
    return keys;
  }

  @Override
  public boolean isComparable(ForeignKey key) {
    // With no padding, the spaces that a CHAR is stored with would count against a VARCHAR.
    boolean pads = key.collations().stream().noneMatch(name -> name.matches(".*_(0900|nopad)_.*"));
    BiPredicate<MysqlType, MysqlType> padded =
        (own, parent) -> pads && own.kind().isCharOrVarchar() && parent.kind().isCharOrVarchar();
    return !key.collations().isEmpty() && allTypes(key, padded.or(CascadeDecoder::isAlike));
  }

  @Override
  public boolean isAssignable(ForeignKey key) {
    return allTypes(key, CascadeDecoder::isAlike)
        && definition().fields().stream()
            .noneMatch(field -> field.generation() == GenerationKind.ROW_END)
        && Collections.disjoint(key.columns(), graph.computedFrom());
  }

  @Override
  public List<ParentChange> parentChanges(DataChangeEvent event) {
    ChangedRow row = (ChangedRow) event;
    List<ParentChange> changes = new ArrayList<>(0);
    parents.getOrDefault(row.tableId(), List.of()).forEach(parent -> parent.decode(row, changes));
    return changes;
  }

  @Override
  public List<Object> weights(String collation, List<String> texts) {
    return context.collations().weights(collation, texts);
  }

  @Override
  public Optional<String> doubt() {
    return graph.doubt().isEmpty() ? Optional.empty() : Optional.of(graph.doubt());
  }

  @Override
  public void distrust(String reason) {
    if (graph.doubt().isEmpty()) {
      set(graph.withDoubt(reason));
    }
  }

  /**
   * A table that was mirrored with no regard to its keys is right only if it has none that act. A
   * server that logs their actions today may not always have.
   */
  private ForeignKeyGraph adopt(String asOf) {
    Optional<ForeignKeyGraph> present = context.graph(id, asOf);
    adopted = context.end().get();
    String doubt = "it was mirrored without the actions of its foreign keys";
    return present
        .filter(found -> found.links().isEmpty())
        .orElse(ForeignKeyGraph.none(asOf).withDoubt(doubt));
  }

  private void set(ForeignKeyGraph next) {
    if (next.equals(graph)) {
      return;
    }
    boolean watched = context.watch(next.parents(), next.asOf());
    graph =
        watched || !next.doubt().isEmpty()
            ? next
            : next.withDoubt("the changes of a table that its foreign keys refer to were not read");
    keys = graph.keys();
    parents.clear();
    Set<ForeignKey> unread = new HashSet<>(keys);
    for (ForeignKeyGraph.Link link : graph.links()) {
      if (unread.remove(link.key())) {
        String parent = link.key().parent();
        ParentKeyReader reader =
            new ParentKeyReader(link, graph.columnsOf(parent), context.log().charsets());
        parents.computeIfAbsent(parent, none -> new ArrayList<>()).add(reader);
      }
    }
  }

  private TableDefinition definition() {
    return table.get().definition();
  }

  private boolean allTypes(ForeignKey key, BiPredicate<MysqlType, MysqlType> ownAndParent) {
    List<MysqlType> types =
        graph.links().stream()
            .filter(link -> link.key().equals(key))
            .map(ForeignKeyGraph.Link::types)
            .findFirst()
            .orElse(List.of());
    for (int i = 0; i < types.size(); i++) {
      Optional<ColumnDefinition> own = definition().find(key.columns().get(i));
      if (own.isEmpty() || !ownAndParent.test(own.get().type(), types.get(i))) {
        return false;
      }
    }
    return !types.isEmpty();
  }

  /** InnoDB compares and copies the stored bytes, which mean the same only in the same type. */
  private static boolean isAlike(MysqlType own, MysqlType parent) {
    return own.kind() == parent.kind()
        && own.kind() != TypeKind.FLOAT
        && own.kind() != TypeKind.DOUBLE
        && (own.equals(parent) || own.kind().isCharOrVarchar() || own.kind() == TypeKind.VARBINARY);
  }
}
