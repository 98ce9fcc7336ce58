package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.Attribute;
import io.icewake.postgres.catalog.Columns;
import io.icewake.postgres.catalog.Definition;
import io.icewake.postgres.catalog.Details;
import io.icewake.postgres.connect.Layout;
import io.icewake.postgres.types.ClampedKeys;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.writer.RowChange;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Follows one PostgreSQL table.
 *
 * <p>It keeps two accounts. The columns are those at its place in the log. The catalog's account is
 * the latest that it has seen, and only ever moves forward, so each silent change is reported once:
 * as soon as it is seen, even if the log has not reached it, since a new copy is later still.
 */
public final class RowDecoder implements TableDecoder {
  private static final String IN_DOUBT =
      "its columns changed in a way that the log leaves in doubt";

  private static final String REPEATED =
      "two of its rows have the same key. " + Definition.KeyOrigin.REPEAT_FIX;

  private final LiveCatalog live;
  private SourceTable table;
  private Details details;
  private RowConverter converter;
  private EnumLabels labels;
  private NumericColumns numerics;

  /** The details that a survey gives while nothing changes; null while the log is behind. */
  private @Nullable String asSurveyed;

  private final Set<Long> partitionsSeen = new HashSet<>();

  private @Nullable Layout last;
  private Guess guess = Guess.NONE;

  // What has been reported ahead of the log, or apart from the table's name.
  private @Nullable Columns reportedColumns;
  private @Nullable TableName reportedName;
  private boolean reportedDoubt;

  public RowDecoder(SourceTable table, LiveCatalog live) {
    this.live = live;
    adopt(table, Details.of(table));
  }

  @Override
  public SourceTable table() {
    return table;
  }

  /** Asks the catalog even about a familiar layout: a column may have been dropped and added. */
  @Override
  public Optional<String> follow(String text) {
    Layout layout = Layout.parse(text);
    boolean familiar = isFamiliar(layout);
    last = layout;
    return (familiar ? Optional.<String>empty() : match(layout)).or(() -> unseenTruncate(layout));
  }

  /**
   * The log carries no TRUNCATE of a partition. In the transaction that created the partition, it
   * empties the file in place, and so leaves no trace in the catalog either.
   */
  private Optional<String> unseenTruncate(Layout layout) {
    boolean asCreated =
        layout.partition() != 0
            && details.catalog().partitions().stream()
                .filter(partition -> partition.oid() == layout.partition())
                // Transaction ids wrap around, so only the server can confirm this.
                .anyMatch(partition -> (int) (partition.link() - layout.xid()) >= 0)
            && live.isCreatedSince(layout.partition(), layout.xid());
    return asCreated
        ? Optional.of("a partition was filled as it was created, and may have been truncated then")
        : Optional.empty();
  }

  private Optional<String> match(Layout layout) {
    Columns earlier = details.columns();
    Optional<Definition> now = describe().map(found -> Details.of(found).catalog());
    Definition later = now.orElse(details.catalog());
    ColumnMatcher.Match match =
        now.isPresent() ? ColumnMatcher.match(layout, earlier, later) : matchDropped(layout);
    Columns logged = LoggedColumns.of(layout, match.numbers(), earlier, later.columns());

    Optional<String> renamed = rename(new TableName(layout.schema(), layout.name()));
    Optional<String> changed = advance(table.name(), later, logged);
    if (layout.partition() != 0 && partitionsSeen.add(layout.partition()) && now.isPresent()) {
      changed = changed.or(() -> Optional.of("rows were written to a partition that is gone"));
    }
    reportedDoubt = !match.certain();
    Map<Boolean, Set<Integer>> lasting =
        match.guessed().stream()
            .filter(number -> !logged.key().contains(number))
            .collect(
                Collectors.partitioningBy(
                    number -> later.columns().find(number).isPresent(), Collectors.toSet()));
    guess = new Guess(lasting.getOrDefault(false, Set.of()), lasting.getOrDefault(true, Set.of()));
    return first(renamed, changed, match.certain());
  }

  /**
   * A survey that the catalog still agrees with is true of this place in the log, which lies
   * between the two. Any other may have been overtaken.
   */
  @Override
  public Optional<String> reconcile(SourceTable found) {
    SourceTable surveyed = keyedAsMirror(found);
    if (surveyed.name().equals(table.name()) && surveyed.details().toJson().equals(asSurveyed)) {
      return Optional.empty();
    }
    last = null;
    Optional<SourceTable> now = describe();
    Definition then = Details.of(surveyed).catalog();
    if (now.isEmpty()) {
      return Optional.empty();
    }
    Definition later = Details.of(now.get()).catalog();
    TableName name = now.get().name().equals(surveyed.name()) ? surveyed.name() : table.name();
    Columns logged = then.columns().equals(later.columns()) ? then.columns() : details.columns();
    boolean certain = reportedDoubt || !isRenumbered(details.columns(), logged);
    reportedDoubt = false;
    guess = Guess.NONE;
    return first(rename(name), advance(name, later, logged), certain);
  }

  /** A label that was new, used and renamed since the catalog was last read shows only in rows. */
  @Override
  public Optional<String> vet(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    numerics.after(row).ifPresent(this::retype);
    if (!labels.learn(row)) {
      return Optional.empty();
    }
    return describe()
        .flatMap(
            now ->
                advance(table.name(), Details.of(now).catalog(), details.columns())
                    .or(
                        () ->
                            new EnumLabels(details).learn(row)
                                ? Optional.of("an enum label that it uses was renamed")
                                : Optional.empty()));
  }

  /** The only notice is that of a change which the reader has passed over, and says why. */
  @Override
  public Optional<String> notice(String text) {
    return Optional.of(text);
  }

  @Override
  public RowChange decode(DataChangeEvent event) {
    LogEvent.Row row = (LogEvent.Row) event;
    return converter.convert(row);
  }

  @Override
  public void hide(Set<Integer> columns) {
    retype(details.hide(columns));
  }

  @Override
  public Guess guess() {
    return guess;
  }

  @Override
  public Optional<String> copyWanted() {
    return Optional.ofNullable(details.stored().copyWanted());
  }

  @Override
  public Optional<String> collision(RowChange change) {
    @Nullable Object[] row = converter.withNewKey(change);
    if (row == null) {
      return Optional.empty();
    }
    if (details.catalog().keyOrigin() == Definition.KeyOrigin.PARTITIONS) {
      return Optional.of(REPEATED);
    }
    return converter.isClamped(row) ? Optional.of(ClampedKeys.COLLISION) : Optional.empty();
  }

  private void retype(Details next) {
    if (!next.equals(details)) {
      adopt(next.table(table.name(), table.id()), next);
    }
  }

  private static Optional<String> first(
      Optional<String> renamed, Optional<String> changed, boolean certain) {
    return renamed.or(() -> changed).or(() -> certain ? Optional.empty() : Optional.of(IN_DOUBT));
  }

  /**
   * The log can deliver a transaction a moment before the catalog shows it, or long before under
   * synchronous replication. Rows may then have been taken for those of a column that looks the
   * same.
   */
  private static boolean isRenumbered(Columns before, Columns after) {
    List<Attribute> old = before.attributes();
    List<Attribute> fresh = after.attributes();
    return old.size() == fresh.size()
        && IntStream.range(0, old.size()).allMatch(i -> old.get(i).looksLike(fresh.get(i)))
        && IntStream.range(0, old.size())
            .anyMatch(i -> old.get(i).number() != fresh.get(i).number());
  }

  /**
   * The log repeats a table's layout for the first row of each partition. Describing all partitions
   * each time would take quadratic time.
   */
  private boolean isFamiliar(Layout layout) {
    Layout previous = last;
    if (previous == null || !previous.withoutPartition().equals(layout.withoutPartition())) {
      return false;
    }
    if (layout.partition() == 0) {
      // Any new description of the table would have come with a partition.
      return previous.partition() != 0;
    }
    return partitionsSeen.contains(layout.partition())
        && details.behind() == null
        && live.highestColumn(Long.parseLong(table.id())) == details.columns().highest();
  }

  private Optional<SourceTable> describe() {
    return live.describe(Long.parseLong(table.id())).map(this::keyedAsMirror);
  }

  /** A unique index is not worth a new copy to a table that is mirrored by whole rows. */
  private SourceTable keyedAsMirror(SourceTable described) {
    if (!table.shape().key().isEmpty() || described.shape().key().isEmpty()) {
      return described;
    }
    Definition catalog = Details.of(described).catalog();
    if (catalog.keyOrigin() != Definition.KeyOrigin.UNIQUE_INDEX) {
      return described;
    }
    Definition keyless = catalog.withoutKey();
    return Details.of(keyless).table(described.name(), described.id());
  }

  /** With the table gone from the catalog, only the same names in the same order are trusted. */
  private ColumnMatcher.Match matchDropped(Layout layout) {
    Columns earlier = details.columns();
    List<Integer> numbers =
        ColumnMatcher.byName(layout, earlier, details.catalog().columns()).numbers();
    boolean same = numbers.equals(earlier.attributes().stream().map(Attribute::number).toList());
    return new ColumnMatcher.Match(numbers, same, same ? List.of() : numbers);
  }

  private Optional<String> rename(TableName name) {
    if (name.equals(table.name()) || name.equals(reportedName)) {
      return Optional.empty();
    }
    reportedName = name;
    return Optional.of("it was renamed to " + name);
  }

  private Optional<String> advance(TableName name, Definition catalog, Columns logged) {
    Details next = details.follow(catalog, logged);
    if (next.equals(details) && name.equals(table.name())) {
      return Optional.empty();
    }
    Optional<String> cause = SilentChanges.between(details.catalog(), catalog);
    if (cause.isPresent()) {
      reportedColumns = catalog.columns();
    } else {
      cause = unreported(details.columns(), logged);
    }
    adopt(next.table(name, table.id()), next);
    return cause;
  }

  private void adopt(SourceTable described, Details parsed) {
    table = described;
    details = parsed;
    converter = new RowConverter(parsed);
    numerics = new NumericColumns(parsed);
    asSurveyed =
        parsed.behind() == null
            ? Details.of(parsed.catalog()).table(table.name(), table.id()).details().toJson()
            : null;
    labels = new EnumLabels(parsed);
    parsed.catalog().partitions().forEach(partition -> partitionsSeen.add(partition.oid()));
  }

  /** Finds a change that the log shows and the catalog did not, as it was undone or built upon. */
  private Optional<String> unreported(Columns before, Columns logged) {
    Columns reported = reportedColumns;
    for (Attribute column : logged.attributes()) {
      Optional<String> cause = SilentChanges.column(before, column);
      boolean known =
          reported != null
              && reported
                  .find(column.number())
                  .filter(same -> same.hasType(column.typeOid(), column.modifier()))
                  .isPresent();
      if (cause.isPresent() && !known) {
        return cause;
      }
    }
    boolean keyKnown = reported != null && SilentChanges.sameKey(reported, logged);
    return SilentChanges.sameKey(before, logged) || keyKnown
        ? Optional.empty()
        : Optional.of(SilentChanges.KEY_CHANGED);
  }
}
