package io.icewake.mysql.decode;

import static java.util.Objects.requireNonNull;

import io.icewake.mysql.catalog.Details;
import io.icewake.mysql.catalog.Details.State;
import io.icewake.mysql.connect.Server;
import io.icewake.mysql.ddl.Alteration;
import io.icewake.mysql.ddl.Definition;
import io.icewake.mysql.ddl.Effect;
import io.icewake.mysql.ddl.Field;
import io.icewake.mysql.ddl.Generation;
import io.icewake.mysql.ddl.Statements;
import io.icewake.mysql.ddl.Unfollowable;
import io.icewake.mysql.log.Binlog;
import io.icewake.mysql.log.Noticed;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.Charsets;
import io.icewake.mysql.types.Converter;
import io.icewake.mysql.types.RowLayout;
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
public final class RowDecoder implements TableDecoder {
  private static final String UNLOGGED = "its columns or key differ from what the log has led to";

  private final Surroundings world;
  private SourceTable table;
  private Details details;
  private Converter[] converters;
  private int[] places;
  private int rowEndPlace;
  private boolean hasDoubts;

  /** Whether the catalog has been asked what the definition leaves open. */
  private boolean completed;

  private @Nullable RowLayout layout;

  /** A table that keeps its past hears twice of the change for which it is copied again. */
  private String lastNotice = "";

  private Optional<String> lastOutcome = Optional.empty();

  /**
   * What a decoder needs beside the log.
   *
   * @param catalog describes the table as it is now
   */
  public record Surroundings(
      Supplier<Server> server,
      Charsets charsets,
      Binlog log,
      Supplier<Optional<SourceTable>> catalog) {}

  public RowDecoder(SourceTable table, Surroundings world) {
    this.world = world;
    this.table = table;
    set(Details.of(table));
  }

  /** See {@link io.icewake.source.Source#columnMatch}. */
  public static ColumnMatch columnMatch(SourceTable earlier) {
    Details known = Details.of(earlier);
    return switch (known.state()) {
      case KNOWN -> ColumnMatch.FOLLOWED;
      case GONE -> ColumnMatch.REPLACED;
      case LOST ->
          known.reason().equals(Statements.REPLACED) ? ColumnMatch.REPLACED : ColumnMatch.LOST;
    };
  }

  @Override
  public SourceTable table() {
    return table;
  }

  @Override
  public Optional<String> follow(String text) {
    layout = RowLayout.parse(text);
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
    Details seen = Details.of(surveyed);
    boolean overtaken = isBefore(seen.asOf(), details.asOf());
    if (overtaken) {
      return Optional.empty();
    }
    if (details.state() == State.KNOWN && seen.definition().looksLike(details.definition())) {
      return complete();
    }
    // A change reaches the log a moment before the catalog, so one look proves nothing.
    Optional<Details> now =
        world
            .catalog()
            .get()
            .map(Details::of)
            .filter(one -> one.definition().looksLike(seen.definition()));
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
  public Optional<String> vet(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    if (details.state() == State.LOST) {
      RowLayout rows = requireNonNull(layout);
      adopt(
          world
              .catalog()
              .get()
              .map(Details::of)
              .filter(now -> fits(rows, now.definition()) && isInForce(now))
              .orElseThrow(
                  () ->
                      new TableStateException(
                          "It was redefined again before the log's rows could be matched to its columns.")));
    }
    if (!hasDoubts || row.after() == null) {
      return Optional.empty();
    }
    List<Field> fields = details.definition().mirroredFields();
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
    Definition definition = details.definition();
    return image != null
        && (!definition.versioned() || requireNonNull(layout).isCurrent(bytes(image), rowEndPlace));
  }

  private @Nullable Object[] values(@Nullable Object @Nullable [] image) {
    return requireNonNull(layout).values(bytes(image), places, converters);
  }

  private static ByteBuffer bytes(@Nullable Object @Nullable [] image) {
    return (ByteBuffer) requireNonNull(requireNonNull(image)[0]);
  }

  private static boolean fits(RowLayout rows, Definition definition) {
    return rows.holds(definition.types())
        && (!definition.versioned() || rows.holdsRowEnd(definition.rowEndPlace()));
  }

  /**
   * Takes from the catalog what neither a statement nor format 1 tells: what each generated column
   * depends on, and the binary labels for which MariaDB shows a question mark.
   */
  private Optional<String> complete() {
    if (completed) {
      return Optional.empty();
    }
    Definition known = details.definition();
    boolean mariadb = world.server().get().isMariadb();
    Predicate<Field> unclassified = field -> field.generation() == Generation.UNCLASSIFIED;
    Predicate<Field> masked =
        field -> mariadb && field.type().labels().stream().anyMatch(label -> label.contains("?"));
    completed = true;
    if (known.fields().stream().noneMatch(unclassified.or(masked))) {
      return Optional.empty();
    }
    Definition now = world.catalog().get().map(Details::of).map(Details::definition).orElse(known);
    List<Field> fields = new ArrayList<>();
    for (Field field : known.fields()) {
      Field shown = now.find(field.name()).orElse(field);
      if (masked.test(field) && now.looksLike(known) && !shown.type().equals(field.type())) {
        return lose("the labels of column " + field.name() + " were not exact", details.asOf());
      }
      boolean classifies =
          unclassified.test(field)
              && shown.generation() != Generation.NONE
              && !known.key().contains(field.id());
      fields.add(classifies ? field.withGeneration(shown.generation()) : field);
    }
    if (!fields.equals(known.fields())) {
      set(Details.known(known.withFields(fields), details.asOf()));
      completed = true;
    }
    return Optional.empty();
  }

  private Optional<String> take(Effect effect, String position) {
    return switch (effect.sort()) {
      case ALTERED -> alter(effect, position);
      case REMOVED -> {
        set(new Details(details.definition(), State.GONE, position, ""));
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
    List<String> added = Alteration.addedColumns(effect.clauses());
    if (details.state() != State.KNOWN || !isBefore(details.asOf(), position)) {
      return lose(UNLOGGED, position, added);
    }
    try {
      Alteration.Outcome outcome =
          Alteration.follow(
              details.definition(),
              effect.clauses(),
              effect.session(),
              world.server().get().isMariadb());
      if (!outcome.table().equals(details.definition())) {
        set(Details.known(outcome.table(), position));
      }
      return outcome.rewritten();
    } catch (Unfollowable e) {
      return lose(String.valueOf(e.getMessage()), position, added);
    }
  }

  private Optional<String> lose(String reason, String position) {
    return lose(reason, position, List.of());
  }

  /** The first reason stands, until another table takes the name. */
  private Optional<String> lose(String reason, String position, List<String> added) {
    boolean stands = details.state() == State.LOST && !reason.equals(Statements.REPLACED);
    String first = stands ? details.reason() : reason;
    set(details.lost(first, position, added));
    return Optional.of(first);
  }

  /**
   * Whether the catalog's definition is that of the next row. Its types alone cannot tell: a later
   * change may have dropped or moved one of two columns of the same type.
   */
  private boolean isInForce(Details present) {
    return present.definition().looksLike(details.definition())
        || new Lookahead(world.log(), world.server().get(), table.id())
            .keepsColumns(details.asOf(), present.asOf());
  }

  private void adopt(Details present) {
    set(Details.known(present.definition().numberedLike(details.definition()), present.asOf()));
  }

  private void set(Details next) {
    details = next;
    table = next.table(table.name(), table.id());
    converters = next.definition().converters(world.charsets());
    places = next.definition().mirroredPlaces();
    rowEndPlace = next.definition().rowEndPlace();
    completed = false;
    hasDoubts = next.definition().fields().stream().anyMatch(field -> !field.doubted().isEmpty());
  }

  private static boolean isBefore(String position, String other) {
    return BinlogPosition.parse(position).isBefore(BinlogPosition.parse(other));
  }
}
