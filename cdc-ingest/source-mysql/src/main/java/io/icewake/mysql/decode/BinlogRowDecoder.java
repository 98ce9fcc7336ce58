package io.icewake.mysql.decode;

import static io.icewake.mysql.position.BinlogPosition.isBefore;
import static io.icewake.mysql.position.BinlogPosition.parse;
import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;

import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.binlog.BinlogSchemaChange;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.catalog.MysqlTableDetails.State;
import io.icewake.mysql.ddl.AlterTable;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.GenerationKind;
import io.icewake.mysql.ddl.MysqlPartitioning;
import io.icewake.mysql.ddl.PartitionRows;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.ddl.TableEffect.Altered;
import io.icewake.mysql.ddl.TableEffect.CreatedIfAbsent;
import io.icewake.mysql.ddl.TableEffect.Redefined;
import io.icewake.mysql.ddl.TableEffect.Removed;
import io.icewake.mysql.ddl.TableEffect.Renamed;
import io.icewake.mysql.ddl.TableEffect.Replaced;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import io.icewake.mysql.types.ChangedRow;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.RowImageReader;
import io.icewake.mysql.types.TableMap;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.PartitionChange;
import io.icewake.source.RowSchema;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableStateException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Follows one table. The binlog's rows have no column names, so each ALTER TABLE is applied to the
 * definition in the order of the binlog. Two things check the outcome: the types in each table map,
 * and the schema polls of the server's catalog.
 *
 * <p>Once the definition is lost, most tables are copied again. A history carries on with the
 * catalog's present definition, if that is the one that its rows were written with.
 */
public final class BinlogRowDecoder implements TableDecoder {
  private static final String UNLOGGED = "its columns or key differ from what the log has led to";

  private final DecoderContext context;
  private final CascadeDecoder cascades;
  private final Map<Integer, Object> initialDefaults = new HashMap<>();
  private final List<PartitionChange> partitionChanges = new ArrayList<>();
  private SourceTable table;
  private MysqlTableDetails details;
  private RowImageReader images;
  private int rowEndOrdinal;
  private boolean hasDoubts;

  /** Whether the catalog has been asked what the definition leaves open. */
  private boolean completed;

  /** A table that keeps its past gets the change for which it is copied again twice. */
  private @Nullable SchemaChangeEvent lastChange;

  private Optional<String> lastOutcome = Optional.empty();

  /** The position of the RENAME by which this very table took the name that its id stands for. */
  private String arrivedAt = "";

  public BinlogRowDecoder(SourceTable table, DecoderContext context) {
    this.context = context;
    this.table = table;
    set(MysqlTableDetails.of(table));
    cascades = new CascadeDecoder(table.id(), () -> details, context);
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // A graph is replaced only when it changes.
  public SourceTable table() {
    if (MysqlTableDetails.of(table).ancestry() != cascades.graph()) {
      table = details.with(cascades.graph()).table(table.name(), table.id());
    }
    return table;
  }

  @Override
  public Optional<ForeignKeyDecoder> foreignKeys() {
    return Optional.of(cascades);
  }

  @Override
  public Optional<String> follow(RowSchema schema) {
    return details.describesRows() && fits((TableMap) schema, details.definition())
        ? complete()
        : lose(UNLOGGED, details.asOf());
  }

  @Override
  public Optional<String> apply(SchemaChangeEvent event) {
    if (!event.equals(lastChange)) {
      BinlogSchemaChange change = (BinlogSchemaChange) event;
      TableDefinition before = details.definition();
      lastOutcome = apply(change.effect(), change.position().text());
      lastChange = change;
      cascades.apply(change, before);
    }
    return lastOutcome;
  }

  @Override
  public Optional<String> reconcile(SourceTable polled) {
    MysqlTableDetails seen = MysqlTableDetails.of(polled);
    cascades.reconcile(seen.ancestry());
    if (isBefore(seen.asOf(), details.asOf())) {
      return Optional.empty();
    }
    if (details.state() == State.KNOWN && seen.definition().matches(details.definition())) {
      adoptPartitions(seen.definition());
      return complete();
    }
    // A change reaches the binlog a moment before the catalog, so one look proves nothing.
    Optional<MysqlTableDetails> now =
        describe().filter(one -> one.definition().matches(seen.definition()));
    if (now.isEmpty()) {
      return Optional.empty();
    }
    boolean wasLost = details.state() == State.LOST;
    Optional<String> reason = lose(UNLOGGED, seen.asOf());
    if (wasLost) {
      set(now.get().numberedLike(details));
    }
    return reason;
  }

  /** Only a table that keeps its past gets here with a lost definition. */
  @Override
  public Optional<String> inspect(DataChangeEvent event) {
    ChangedRow row = (ChangedRow) event;
    if (details.state() == State.LOST) {
      Optional<MysqlTableDetails> current =
          describe().filter(now -> fits(row.schema(), now.definition()) && isInForce(now));
      if (current.isEmpty()) {
        String cause =
            "It was redefined again before the log's rows could be matched to its columns.";
        throw new TableStateException(RESYNC_REQUIRED, cause, "");
      }
      set(current.get().numberedLike(details));
    }
    if (!hasDoubts || !row.hasAfter()) {
      return Optional.empty();
    }
    List<ColumnDefinition> fields = details.definition().mirroredFields();
    @Nullable Object[] values = images.after(row, null);
    return IntStream.range(0, values.length)
        .filter(i -> fields.get(i).isDoubted(values[i]))
        .mapToObj(
            i -> "column " + fields.get(i).name() + " got a label that the catalog cannot show")
        .findFirst();
  }

  @Override
  public @Nullable Object initialDefault(int column) {
    Object value = initialDefaults.get(column);
    return value instanceof ByteBuffer bytes ? bytes.duplicate() : value;
  }

  @Override
  public List<PartitionChange> takePartitionChanges() {
    List<PartitionChange> taken = List.copyOf(partitionChanges);
    partitionChanges.clear();
    return taken;
  }

  @Override
  public boolean skips(DataChangeEvent event) {
    return !hadCurrent((ChangedRow) event) && !hasCurrent((ChangedRow) event);
  }

  /** A system-versioned row is deleted by an update that ends its period. */
  @Override
  public RowChange decode(DataChangeEvent event) {
    ChangedRow row = (ChangedRow) event;
    if (!hadCurrent(row)) {
      return new RowChange.Insert(images.after(row, null));
    }
    @Nullable Object[] before = images.before(row);
    return hasCurrent(row)
        ? new RowChange.Update(before, images.after(row, before))
        : new RowChange.Delete(before);
  }

  private boolean hadCurrent(ChangedRow row) {
    return row.hasBefore() && isCurrent(row, false);
  }

  private boolean hasCurrent(ChangedRow row) {
    return row.hasAfter() && isCurrent(row, true);
  }

  /** Whether an image is not of a row in a system-versioned table's history. */
  private boolean isCurrent(ChangedRow row, boolean inAfter) {
    return !details.definition().versioned() || row.isCurrent(inAfter, rowEndOrdinal);
  }

  private static boolean fits(TableMap rows, TableDefinition definition) {
    return rows.matches(definition.types())
        && (!definition.versioned() || rows.holdsRowEnd(definition.rowEndOrdinal()));
  }

  /**
   * Takes from the catalog what neither a statement nor format 1 tells: what each generated column
   * depends on, and the binary labels for which MariaDB shows a question mark.
   */
  private Optional<String> complete() {
    if (completed) {
      return Optional.empty();
    }
    TableDefinition known = details.definition();
    boolean mariadb = context.isMariadb();
    Predicate<ColumnDefinition> unclassified =
        field -> field.generation() == GenerationKind.UNCLASSIFIED;
    Predicate<ColumnDefinition> masked =
        field -> mariadb && field.type().labels().stream().anyMatch(label -> label.contains("?"));
    completed = true;
    if (known.fields().stream().noneMatch(unclassified.or(masked))) {
      return Optional.empty();
    }
    TableDefinition now = describe().map(MysqlTableDetails::definition).orElse(known);
    List<ColumnDefinition> fields = new ArrayList<>();
    for (ColumnDefinition field : known.fields()) {
      ColumnDefinition shown = now.find(field.name()).orElse(field);
      if (masked.test(field) && now.matches(known) && !shown.type().equals(field.type())) {
        return lose("the labels of column " + field.name() + " were not exact", details.asOf());
      }
      boolean classifies =
          unclassified.test(field)
              && shown.generation() != GenerationKind.NONE
              && !known.key().contains(field.id());
      fields.add(classifies ? field.withGeneration(shown.generation()) : field);
    }
    if (!fields.equals(known.fields())) {
      set(details.redefined(known.withFields(fields), details.asOf()));
      completed = true;
    }
    return Optional.empty();
  }

  /** Takes the partitions of a schema poll that no statement has overtaken. */
  private void adoptPartitions(TableDefinition polled) {
    TableDefinition known = details.definition();
    MysqlPartitioning seen = polled.partitioning();
    if (seen == null && known.partitioning() == null) {
      return;
    }
    TableDefinition next = known.withPartitioning(polled.numberedLike(known).partitioning());
    if (next.equals(known)
        || MysqlPartitioning.UNKNOWN.equals(seen)
        || describe()
            .filter(now -> Objects.equals(now.definition().partitioning(), seen))
            .isEmpty()) {
      return;
    }
    Slice lost = PartitionRows.dropped(known, next);
    if (known.partitioning() != null
        && !known.partitioning().partitions().isEmpty()
        && !lost.equals(Slice.none())) {
      String reason = "its partitions differ from what the log has led to";
      partitionChanges.add(
          new PartitionChange(lost, true, PartitionChange.Remaining.UNKNOWN, reason));
    }
    set(details.redefined(next, details.asOf()));
  }

  private Optional<String> apply(TableEffect effect, String position) {
    boolean gone = details.state() == State.GONE;
    if (effect instanceof Altered altered) {
      return alter(altered, position);
    } else if (effect instanceof Redefined redefined) {
      return lose(redefined.reason(), position);
    } else if (effect instanceof Renamed renamed) {
      boolean arrives = renamed.to().equals(table.id());
      arrivedAt = arrives ? position : "";
      set(details.renamed(arrives, position));
    } else if (effect instanceof Replaced && position.equals(arrivedAt)) {
      return Optional.empty();
    } else if (effect instanceof Replaced
        || (effect instanceof CreatedIfAbsent && (gone || details.state() == State.RENAMED))) {
      return lose(MysqlTableDetails.REPLACED, position);
    } else if (effect instanceof Rewritten rewritten && !gone) {
      return Optional.of(rewritten.reason());
    } else if (effect instanceof Removed) {
      set(details.gone(position));
    }
    return Optional.empty();
  }

  private Optional<String> alter(Altered statement, String position) {
    TableDefinition before = details.definition();
    AlterTable.Outcome outcome =
        AlterTable.apply(before, statement, context.isMariadb(), context::alwaysCopies);
    if (!details.describesRows() || !isBefore(details.asOf(), position)) {
      return lose(UNLOGGED, position, outcome.added());
    }
    if (outcome.table().isEmpty()) {
      return lose(outcome.reason().orElseThrow(), position, outcome.added());
    }
    TableDefinition after =
        outcome.table().get().withoutBoundsOf(context.confidential().apply(table.name()));
    // Even a statement whose outcome is not known outdates the partitions of earlier schema polls.
    if (!after.equals(before) || statement.touchesPartitions()) {
      set(details.redefined(after, position));
    }
    partitionChanges.addAll(outcome.partitions());
    initialDefaults.putAll(outcome.initialDefaults());
    return outcome.reason();
  }

  private Optional<String> lose(String reason, String position) {
    return lose(reason, position, List.of());
  }

  /** The first reason stands, until another table takes the name. */
  private Optional<String> lose(String reason, String position, List<String> added) {
    boolean stands = details.state() == State.LOST && !reason.equals(MysqlTableDetails.REPLACED);
    String first = stands ? details.reason() : reason;
    set(details.lost(first, position, added));
    return Optional.of(first);
  }

  /**
   * Whether the catalog's definition is that of the next row. Its types alone cannot tell: a later
   * change may have dropped or moved one of two columns of the same type.
   */
  private boolean isInForce(MysqlTableDetails present) {
    BinlogClient log = context.log();
    return present.definition().matches(details.definition())
        || log.isFreeOf(parse(details.asOf()), parse(present.asOf()), this::changesColumns);
  }

  private boolean changesColumns(TableEffect effect) {
    return List.of(table.id(), SchemaChangeEvent.EVERY_TABLE).contains(effect.tableId())
        && (effect instanceof Altered altered
            ? altered.touchesColumns()
            : !(effect instanceof Rewritten || effect instanceof CreatedIfAbsent));
  }

  private Optional<MysqlTableDetails> describe() {
    return context.catalog().apply(table.name());
  }

  private void set(MysqlTableDetails next) {
    details = next;
    table = next.table(table.name(), table.id());
    TableDefinition definition = next.definition();
    MysqlConverter[] converters = definition.converters(context.log().charsets());
    images = new RowImageReader(definition.mirroredOrdinals(), converters);
    rowEndOrdinal = definition.rowEndOrdinal();
    completed = false;
    hasDoubts = definition.fields().stream().anyMatch(field -> !field.doubted().isEmpty());
  }
}
