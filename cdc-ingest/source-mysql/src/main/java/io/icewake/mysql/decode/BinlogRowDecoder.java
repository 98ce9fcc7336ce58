package io.icewake.mysql.decode;

import static java.util.Objects.requireNonNull;

import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.binlog.Noticed;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.catalog.MysqlTableDetails.State;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.AlterTable;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.Effect;
import io.icewake.mysql.ddl.GenerationKind;
import io.icewake.mysql.ddl.StatementParser;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.ddl.UnsupportedDdlException;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.TableMap;
import io.icewake.source.ColumnMatch;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableStateException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Follows one table. The log's rows have no column names, so each ALTER TABLE is applied to the
 * definition in the order of the log. Two things check the outcome: the types in each row's layout,
 * and the surveys of the server's catalog.
 *
 * <p>Once the definition is lost, most tables are copied again. A history carries on with the
 * catalog's present definition, if that is the one that its rows were written with.
 */
public final class BinlogRowDecoder implements TableDecoder {
  private static final String UNLOGGED = "its columns or key differ from what the log has led to";

  private final Context world;
  private SourceTable table;
  private MysqlTableDetails details;
  private MysqlConverter[] converters;
  private int[] places;
  private int rowEndPlace;
  private boolean hasDoubts;

  /** Whether the catalog has been asked what the definition leaves open. */
  private boolean completed;

  private @Nullable TableMap layout;

  /** A table that keeps its past hears twice of the change for which it is copied again. */
  private String lastNotice = "";

  private Optional<String> lastOutcome = Optional.empty();

  /**
   * What a decoder needs beside the log.
   *
   * @param catalog describes the table as it is now
   */
  public record Context(
      Supplier<ServerInfo> server,
      MysqlCharsets charsets,
      BinlogClient log,
      Supplier<Optional<SourceTable>> catalog) {}

  public BinlogRowDecoder(SourceTable table, Context world) {
    this.world = world;
    this.table = table;
    set(MysqlTableDetails.of(table));
  }

  /** See {@link io.icewake.source.Source#columnMatch}. */
  public static ColumnMatch columnMatch(SourceTable earlier) {
    MysqlTableDetails known = MysqlTableDetails.of(earlier);
    return switch (known.state()) {
      case KNOWN -> ColumnMatch.FOLLOWED;
      case GONE -> ColumnMatch.REPLACED;
      case LOST ->
          known.reason().equals(StatementParser.REPLACED) ? ColumnMatch.REPLACED : ColumnMatch.LOST;
    };
  }

  @Override
  public SourceTable table() {
    return table;
  }

  @Override
  public Optional<String> follow(String text) {
    layout = TableMap.parse(text);
    return details.state() == State.KNOWN && fits(layout, details.definition())
        ? complete()
        : lose(UNLOGGED, details.asOf());
  }

  @Override
  public Optional<String> notice(String text) {
    if (!text.equals(lastNotice)) {
      Noticed noticed = Noticed.parse(text);
      lastOutcome = take(noticed.effect(), noticed.position());
      lastNotice = text;
    }
    return lastOutcome;
  }

  @Override
  public Optional<String> reconcile(SourceTable surveyed) {
    MysqlTableDetails seen = MysqlTableDetails.of(surveyed);
    boolean overtaken = isBefore(seen.asOf(), details.asOf());
    if (overtaken) {
      return Optional.empty();
    }
    if (details.state() == State.KNOWN && seen.definition().matches(details.definition())) {
      return complete();
    }
    // A change reaches the log a moment before the catalog, so one look proves nothing.
    Optional<MysqlTableDetails> now =
        world
            .catalog()
            .get()
            .map(MysqlTableDetails::of)
            .filter(one -> one.definition().matches(seen.definition()));
    if (now.isEmpty()) {
      return Optional.empty();
    }
    boolean wasLost = details.state() == State.LOST;
    Optional<String> reason = lose(UNLOGGED, seen.asOf());
    if (wasLost) {
      adopt(now.get());
    }
    return reason;
  }

  /** Only a table that keeps its past gets here with a lost definition. */
  @Override
  public Optional<String> inspect(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    if (details.state() == State.LOST) {
      TableMap rows = requireNonNull(layout);
      adopt(
          world
              .catalog()
              .get()
              .map(MysqlTableDetails::of)
              .filter(now -> fits(rows, now.definition()) && isInForce(now))
              .orElseThrow(
                  () ->
                      new TableStateException(
                          "It was redefined again before the log's rows could be matched to its columns.")));
    }
    if (!hasDoubts || row.after() == null) {
      return Optional.empty();
    }
    List<ColumnDefinition> fields = details.definition().mirroredFields();
    @Nullable Object[] values = values(row.after());
    return IntStream.range(0, values.length)
        .filter(i -> fields.get(i).isDoubted(values[i]))
        .mapToObj(
            i -> "column " + fields.get(i).name() + " got a label that the catalog cannot show")
        .findFirst();
  }

  @Override
  public boolean skips(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    return !isCurrent(row.before()) && !isCurrent(row.after());
  }

  /** A system-versioned row is deleted by an update that ends its period. */
  @Override
  public RowChange decode(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    if (!isCurrent(row.before())) {
      return new RowChange.Insert(values(row.after()));
    }
    return isCurrent(row.after())
        ? new RowChange.Update(values(row.before()), values(row.after()))
        : new RowChange.Delete(values(row.before()));
  }

  /** Whether there is an image, and it is not of a row in a system-versioned table's history. */
  private boolean isCurrent(@Nullable Object @Nullable [] image) {
    TableDefinition definition = details.definition();
    return image != null
        && (!definition.versioned() || requireNonNull(layout).isCurrent(bytes(image), rowEndPlace));
  }

  private @Nullable Object[] values(@Nullable Object @Nullable [] image) {
    return requireNonNull(layout).values(bytes(image), places, converters);
  }

  private static ByteBuffer bytes(@Nullable Object @Nullable [] image) {
    return (ByteBuffer) requireNonNull(requireNonNull(image)[0]);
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
    boolean mariadb = world.server().get().isMariadb();
    Predicate<ColumnDefinition> unclassified =
        field -> field.generation() == GenerationKind.UNCLASSIFIED;
    Predicate<ColumnDefinition> masked =
        field -> mariadb && field.type().labels().stream().anyMatch(label -> label.contains("?"));
    completed = true;
    if (known.fields().stream().noneMatch(unclassified.or(masked))) {
      return Optional.empty();
    }
    TableDefinition now =
        world
            .catalog()
            .get()
            .map(MysqlTableDetails::of)
            .map(MysqlTableDetails::definition)
            .orElse(known);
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
      set(MysqlTableDetails.known(known.withFields(fields), details.asOf()));
      completed = true;
    }
    return Optional.empty();
  }

  private Optional<String> take(Effect effect, String position) {
    return switch (effect.sort()) {
      case ALTERED -> alter(effect, position);
      case REMOVED -> {
        set(new MysqlTableDetails(details.definition(), State.GONE, position, ""));
        yield Optional.empty();
      }
      case CREATED_IF_ABSENT ->
          details.state() == State.GONE ? lose(effect.reason(), position) : Optional.empty();
      case REDEFINED -> lose(effect.reason(), position);
      case REWRITTEN, TRUNCATED ->
          details.state() == State.GONE ? Optional.empty() : Optional.of(effect.reason());
    };
  }

  private Optional<String> alter(Effect effect, String position) {
    List<String> added = AlterTable.addedColumns(effect.clauses());
    if (details.state() != State.KNOWN || !isBefore(details.asOf(), position)) {
      return lose(UNLOGGED, position, added);
    }
    try {
      AlterTable.Outcome outcome =
          AlterTable.apply(
              details.definition(),
              effect.clauses(),
              effect.session(),
              world.server().get().isMariadb());
      if (!outcome.table().equals(details.definition())) {
        set(MysqlTableDetails.known(outcome.table(), position));
      }
      return outcome.rewritten();
    } catch (UnsupportedDdlException e) {
      return lose(String.valueOf(e.getMessage()), position, added);
    }
  }

  private Optional<String> lose(String reason, String position) {
    return lose(reason, position, List.of());
  }

  /** The first reason stands, until another table takes the name. */
  private Optional<String> lose(String reason, String position, List<String> added) {
    boolean stands = details.state() == State.LOST && !reason.equals(StatementParser.REPLACED);
    String first = stands ? details.reason() : reason;
    set(details.lost(first, position, added));
    return Optional.of(first);
  }

  /**
   * Whether the catalog's definition is that of the next row. Its types alone cannot tell: a later
   * change may have dropped or moved one of two columns of the same type.
   */
  private boolean isInForce(MysqlTableDetails present) {
    return present.definition().matches(details.definition())
        || new Lookahead(world.log(), world.server().get(), table.id())
            .keepsColumns(details.asOf(), present.asOf());
  }

  private void adopt(MysqlTableDetails present) {
    set(
        MysqlTableDetails.known(
            present.definition().numberedLike(details.definition()), present.asOf()));
  }

  private void set(MysqlTableDetails next) {
    details = next;
    table = next.table(table.name(), table.id());
    converters = next.definition().converters(world.charsets());
    places = next.definition().mirroredOrdinals();
    rowEndPlace = next.definition().rowEndOrdinal();
    completed = false;
    hasDoubts = next.definition().fields().stream().anyMatch(field -> !field.doubted().isEmpty());
  }

  private static boolean isBefore(String position, String other) {
    return BinlogPosition.parse(position).isBefore(BinlogPosition.parse(other));
  }
}
