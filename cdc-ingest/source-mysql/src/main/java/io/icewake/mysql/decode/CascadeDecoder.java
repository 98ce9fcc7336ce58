package io.icewake.mysql.decode;

import io.icewake.mysql.binlog.Noticed;
import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.Effect;
import io.icewake.mysql.ddl.ForeignKeyClause;
import io.icewake.mysql.ddl.GenerationKind;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlCollations;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.LogEvent;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.writer.RowChange;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Adds to a table's decoder the foreign keys whose actions InnoDB carries out and does not log. */
public final class CascadeDecoder implements TableDecoder, ForeignKeyDecoder {
  private static final Set<TypeKind> TEXTS = Set.of(TypeKind.CHAR, TypeKind.VARCHAR);
  private static final Set<TypeKind> OF_ANY_LENGTH =
      Set.of(TypeKind.CHAR, TypeKind.VARCHAR, TypeKind.VARBINARY);

  private final TableDecoder rows;
  private final ForeignKeyLookup catalog;
  private final ForeignKeyTracker follower;
  private final MysqlCharsets charsets;
  private final MysqlCollations collations;
  private final String id;

  private ForeignKeyGraph ancestry = ForeignKeyGraph.none("");
  private List<ForeignKey> keys = List.of();
  private final Map<String, List<ParentKeyReader>> parents = new HashMap<>();

  /** The inner decoder's table, and the same with the ancestry. */
  private @Nullable SourceTable plain;

  private @Nullable SourceTable table;

  /** For a table that was stored without its keys: where the catalog stood when they were read. */
  private @Nullable BinlogPosition adopted;

  private String lastNotice = "";

  /** Wraps the decoder of a stored or a scanned table. */
  public CascadeDecoder(
      SourceTable start,
      TableDecoder rows,
      ForeignKeyLookup catalog,
      MysqlCharsets charsets,
      MysqlCollations collations) {
    this.rows = rows;
    this.catalog = catalog;
    this.charsets = charsets;
    this.collations = collations;
    id = start.id();
    follower = new ForeignKeyTracker(id, catalog);
    MysqlTableDetails details = MysqlTableDetails.of(start);
    ForeignKeyGraph stored = details.ancestry();
    set(stored == null ? adopt(details.asOf()) : stored);
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A decoder keeps its table until something changes.
  public SourceTable table() {
    SourceTable inner = rows.table();
    if (table == null || inner != plain) {
      plain = inner;
      table = MysqlTableDetails.of(inner).with(ancestry).table(inner.name(), inner.id());
    }
    return table;
  }

  @Override
  public Optional<String> follow(String layout) {
    return rows.follow(layout);
  }

  @Override
  public Optional<String> inspect(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    return rows.inspect(row);
  }

  @Override
  public boolean skips(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    return rows.skips(row);
  }

  @Override
  public RowChange decode(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    return rows.decode(row);
  }

  @Override
  public Optional<ForeignKeyDecoder> foreignKeys() {
    return Optional.of(this);
  }

  @Override
  public Optional<String> notice(String text) {
    List<String> columns = ownColumns();
    Optional<String> divergence = rows.notice(text);
    if (!text.equals(lastNotice)) {
      lastNotice = text;
      take(Noticed.parse(text), columns);
    }
    return divergence;
  }

  @Override
  public void applyToAncestor(SchemaChangeEvent event) {
    LogEvent.Notice notice = (LogEvent.Notice) event;
    if (!notice.tableId().equals(id)) {
      take(Noticed.parse(notice.text()), ownColumns());
    }
  }

  @Override
  public Optional<String> reconcile(SourceTable surveyed) {
    ForeignKeyGraph seen = MysqlTableDetails.of(surveyed).ancestry();
    if (seen != null && ancestry.doubt().isEmpty() && !seen.matches(ancestry)) {
      boolean overtaken =
          BinlogPosition.parse(seen.asOf()).isBefore(BinlogPosition.parse(ancestry.asOf()));
      // A change reaches the log a moment before the catalog, so one look proves nothing.
      if (!overtaken && catalog.ancestry(id, "").filter(seen::matches).isPresent()) {
        distrust("its foreign keys differ from what the log has led to");
      }
    }
    return rows.reconcile(surveyed);
  }

  @Override
  public List<ForeignKey> keys() {
    return keys;
  }

  @Override
  public boolean isComparable(ForeignKey key) {
    // With no padding, the spaces that a CHAR is stored with would count against a VARCHAR.
    boolean pads = key.collations().stream().noneMatch(name -> name.matches(".*_(0900|nopad)_.*"));
    return !key.collations().isEmpty()
        && allTypes(
            key,
            (own, parent) ->
                isAlike(own, parent)
                    || (pads && TEXTS.contains(own.kind()) && TEXTS.contains(parent.kind())));
  }

  @Override
  public boolean isAssignable(ForeignKey key) {
    return allTypes(key, CascadeDecoder::isAlike)
        && definition().fields().stream()
            .noneMatch(field -> field.generation() == GenerationKind.ROW_END)
        && Collections.disjoint(key.columns(), ancestry.computedFrom());
  }

  @Override
  public List<ParentChange> parentChanges(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    List<ParentChange> changes = new ArrayList<>(0);
    parents.getOrDefault(row.tableId(), List.of()).forEach(parent -> parent.decode(row, changes));
    return changes;
  }

  @Override
  public List<Object> weights(String collation, List<String> texts) {
    return collations.weights(collation, texts);
  }

  @Override
  public Optional<String> doubt() {
    return ancestry.doubt().isEmpty() ? Optional.empty() : Optional.of(ancestry.doubt());
  }

  @Override
  public void distrust(String reason) {
    if (ancestry.doubt().isEmpty()) {
      set(ancestry.withDoubt(reason));
    }
  }

  /**
   * A table that was mirrored with no regard to its keys is right only if it has none that act. A
   * server that logs their actions today may not always have.
   */
  private ForeignKeyGraph adopt(String asOf) {
    Optional<ForeignKeyGraph> present = catalog.ancestry(id, asOf);
    adopted = catalog.end();
    return present
        .filter(found -> found.links().isEmpty())
        .orElse(
            ForeignKeyGraph.none(asOf)
                .withDoubt("it was mirrored without the actions of its foreign keys"));
  }

  private void take(Noticed notice, List<String> ownColumns) {
    if (!ancestry.doubt().isEmpty()
        || MysqlTableDetails.of(rows.table()).state() == MysqlTableDetails.State.GONE) {
      return;
    }
    Effect effect = notice.effect();
    if (adopted != null
        && !adopted.isBefore(BinlogPosition.parse(notice.position()))
        && ForeignKeyClause.dropsKey(effect.clauses())) {
      distrust("it was mirrored without the actions of a foreign key that was since dropped");
    } else {
      set(follower.follow(ancestry, notice, ownColumns));
    }
  }

  private void set(ForeignKeyGraph next) {
    if (next.equals(ancestry)) {
      return;
    }
    boolean watched = catalog.watch(next.parents(), next.asOf());
    ancestry =
        watched || !next.doubt().isEmpty()
            ? next
            : next.withDoubt("the changes of a table that its foreign keys refer to were not read");
    table = null;
    keys = ancestry.keys();
    parents.clear();
    Set<ForeignKey> unread = new HashSet<>(keys);
    for (ForeignKeyGraph.Link link : ancestry.links()) {
      if (!unread.remove(link.key())) {
        continue;
      }
      String parent = link.key().parent();
      parents
          .computeIfAbsent(parent, none -> new ArrayList<>())
          .add(
              new ParentKeyReader(
                  link, ancestry.columns().getOrDefault(parent, List.of()), charsets));
    }
  }

  private TableDefinition definition() {
    return MysqlTableDetails.of(rows.table()).definition();
  }

  private List<String> ownColumns() {
    return definition().fields().stream()
        .map(field -> ForeignKeyClause.fold(field.name()))
        .toList();
  }

  private boolean allTypes(ForeignKey key, BiPredicate<MysqlType, MysqlType> ownAndParent) {
    TableDefinition own = definition();
    List<MysqlType> types =
        ancestry.links().stream()
            .filter(link -> link.key().equals(key))
            .map(ForeignKeyGraph.Link::types)
            .findFirst()
            .orElse(List.of());
    return !types.isEmpty()
        && IntStream.range(0, types.size())
            .allMatch(
                i ->
                    own.find(key.columns().get(i))
                        .map(ColumnDefinition::type)
                        .filter(type -> ownAndParent.test(type, types.get(i)))
                        .isPresent());
  }

  /** InnoDB compares and copies the stored bytes, which mean the same only in the same type. */
  private static boolean isAlike(MysqlType own, MysqlType parent) {
    return own.kind() == parent.kind()
        && own.kind() != TypeKind.FLOAT
        && own.kind() != TypeKind.DOUBLE
        && (own.equals(parent) || OF_ANY_LENGTH.contains(own.kind()));
  }
}
