package io.icewake.postgres.decode;

import static io.icewake.failure.StandardErrorCode.TABLE_KEY_UNUSABLE;
import static io.icewake.postgres.decode.SilentChanges.when;

import io.icewake.failure.Problem;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationColumns;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.catalog.RelationDefinition.KeyOrigin;
import io.icewake.postgres.types.ClampedKeys;
import io.icewake.postgres.wal.OversizedChange;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.postgres.wal.RelationMessage;
import io.icewake.postgres.wal.RelationMessage.Partition;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.PartitionChange;
import io.icewake.source.RowSchema;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.writer.RowChange;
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
 * <p>It tracks two things: the columns at its position in the WAL, and the latest definition that
 * it has seen in the catalog. That definition only moves forward, so each silent change is reported
 * once, as soon as the catalog shows it. The WAL may not have reached the change yet, but a new
 * copy is later still.
 *
 * <p>The table is known by its OID. It keeps the name that it was given, whatever the WAL and the
 * catalog call it.
 */
public final class PostgresTableDecoder implements TableDecoder {
  private static final String IN_DOUBT =
      "its columns changed in a way that the log leaves in doubt";

  private static final Problem REPEATED =
      new Problem(TABLE_KEY_UNUSABLE, "two of its rows have the same key.", KeyOrigin.REPEAT_FIX);

  private final LiveCatalog live;
  private final AddedColumns defaults;
  private final PartitionTracker partitions;
  private SourceTable table;
  private PostgresDetails details;
  private TupleConverter converter;
  private TupleInspector inspector;

  private @Nullable RelationMessage last;
  private Guess guess = Guess.NONE;

  /** The transaction whose first row in some partition last had the table described. */
  private long describedFor;

  private boolean dropped;

  // What has been reported ahead of the WAL.
  private @Nullable RelationColumns reportedColumns;
  private boolean reportedDoubt;

  public PostgresTableDecoder(SourceTable table, LiveCatalog live) {
    this.live = live;
    defaults = new AddedColumns(live, Long.parseLong(table.id()));
    partitions = new PartitionTracker(live, PostgresDetails.of(table));
    adopt(table);
  }

  @Override
  public SourceTable table() {
    return table;
  }

  /**
   * Looks at the catalog even if the message is unchanged: a column may have been dropped and added
   * again.
   */
  @Override
  public Optional<String> follow(RowSchema schema) {
    RelationMessage relation = (RelationMessage) schema;
    Partition written = relation.partition();
    boolean visible = written == null || live.invisible(List.of(written.xid())).isEmpty();
    boolean repeat = isRepeat(relation);
    last = relation;
    Optional<String> cause = repeat ? Optional.empty() : match(relation);
    if (written != null && !dropped) {
      keep(partitions.written(written, visible));
    }
    return cause;
  }

  private Optional<String> match(RelationMessage relation) {
    RelationColumns earlier = details.columns();
    Optional<RelationDefinition> now =
        isKnownUnchanged(relation) ? Optional.of(details.catalog()) : describe();
    dropped = now.isEmpty();
    describedFor = relation.partition() == null ? 0 : relation.partition().xid();
    RelationDefinition later = now.orElse(details.catalog());
    ColumnMatcher.Match match =
        now.isPresent() ? ColumnMatcher.match(relation, earlier, later) : matchDropped(relation);
    RelationColumns logged =
        ColumnMatcher.columns(relation, match.numbers(), earlier, later.columns());

    Optional<String> changed = advance(later, logged);
    reportedDoubt = !match.certain();
    Map<Boolean, Set<Integer>> lasting =
        match.guessed().stream()
            .filter(number -> !logged.key().contains(number))
            .collect(
                Collectors.partitioningBy(
                    number -> later.columns().find(number).isPresent(), Collectors.toSet()));
    guess = new Guess(lasting.getOrDefault(false, Set.of()), lasting.getOrDefault(true, Set.of()));
    return changed.or(() -> when(!match.certain(), IN_DOUBT));
  }

  /**
   * A polled definition that the catalog still agrees with also holds at this position in the WAL,
   * which lies between the two readings. Any other may be out of date.
   */
  @Override
  public Optional<String> reconcile(SourceTable found) {
    RelationDefinition then = asMirrored(found);
    List<Long> invisible = details.ahead().invisible();
    if (details.behind() == null && invisible.isEmpty() && then.equals(details.catalog())) {
      keep(partitions.reconcile(then, invisible));
      return Optional.empty();
    }
    last = null;
    List<Long> stillInvisible = live.invisible(invisible);
    RelationDefinition later = describe().orElse(null);
    if (later == null) {
      return Optional.empty();
    }
    RelationColumns logged =
        then.columns().equals(later.columns()) ? then.columns() : details.columns();
    boolean certain = reportedDoubt || !isRenumbered(details.columns(), logged);
    reportedDoubt = false;
    guess = Guess.NONE;
    Optional<String> changed = advance(later, logged);
    keep(partitions.reconcile(then, stillInvisible));
    return changed.or(() -> when(!certain, IN_DOUBT));
  }

  /** A label that was new, used and renamed since the catalog was last read shows only in rows. */
  @Override
  public Optional<String> inspect(DataChangeEvent event) {
    PgOutputRow row = (PgOutputRow) event;
    Optional<PostgresDetails> wider = inspector.widened(row);
    if (wider.isPresent()) {
      retype(wider.get());
    }
    Optional<RelationDefinition> now = inspector.learnLabels(row) ? describe() : Optional.empty();
    String renamed = "an enum label that it uses was renamed";
    Optional<String> cause =
        now.isEmpty()
            ? Optional.empty()
            : advance(now.get(), details.columns())
                .or(() -> when(new TupleInspector(details).learnLabels(row), renamed));
    if (details.ahead().strays() && row.after() != null) {
      keep(partitions.inspect(converter.newRow(row)));
    }
    return cause;
  }

  @Override
  public @Nullable Object initialDefault(int column) {
    return defaults.value(column, details);
  }

  @Override
  public List<PartitionChange> takePartitionChanges() {
    return partitions.take();
  }

  @Override
  public Optional<String> apply(SchemaChangeEvent event) {
    return Optional.of(((OversizedChange) event).cause());
  }

  @Override
  public RowChange decode(DataChangeEvent event) {
    return converter.convert((PgOutputRow) event);
  }

  @Override
  public void pinTypes(Set<Integer> columns) {
    retype(details.pin(columns));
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
  public Optional<Problem> collision(RowChange change) {
    @Nullable Object[] row = converter.withNewKey(change);
    if (row == null) {
      return Optional.empty();
    }
    if (details.catalog().keyOrigin() == KeyOrigin.PARTITIONS) {
      return Optional.of(REPEATED);
    }
    return converter.isClamped(row) ? Optional.of(ClampedKeys.COLLISION) : Optional.empty();
  }

  private void retype(PostgresDetails next) {
    if (!next.equals(details)) {
      keep(partitions.follow(next));
    }
  }

  private void keep(PostgresDetails next) {
    if (!next.equals(details)) {
      adopt(next.table(table.name(), table.id()));
    }
  }

  /**
   * The WAL can deliver a transaction a moment before the catalog shows it, or long before under
   * synchronous replication. Rows may then have been taken for those of a column that looks the
   * same.
   */
  private static boolean isRenumbered(RelationColumns before, RelationColumns after) {
    List<PgAttribute> old = before.attributes();
    List<PgAttribute> fresh = after.attributes();
    return old.size() == fresh.size()
        && IntStream.range(0, old.size()).allMatch(i -> old.get(i).looksLike(fresh.get(i)))
        && IntStream.range(0, old.size())
            .anyMatch(i -> old.get(i).number() != fresh.get(i).number());
  }

  /**
   * pgoutput repeats a table's Relation message for the first row of each partition. Describing all
   * partitions each time would take quadratic time.
   */
  private boolean isRepeat(RelationMessage relation) {
    RelationMessage previous = last;
    if (previous == null
        || previous.replicaIdentity() != relation.replicaIdentity()
        || !previous.columns().equals(relation.columns())) {
      return false;
    }
    Partition partition = relation.partition();
    if (partition == null) {
      // Any new description of the table would have come with a partition.
      return previous.partition() != null;
    }
    return details.behind() == null
        && (partition.xid() == describedFor || !partitions.isDefault(partition.oid()))
        && live.highestColumn(Long.parseLong(table.id())) == details.columns().highest()
        && partitions.isInPlace(partition.oid());
  }

  /**
   * Whether a schema poll has found the latest definition still in the catalog, after the message's
   * transaction. That is all that a query could have told, had the WAL been read sooner.
   */
  private boolean isKnownUnchanged(RelationMessage relation) {
    Partition partition = relation.partition();
    return relation.xid() != 0
        && live.describedAfter(table.name(), partition == null ? relation.xid() : partition.xid())
            .filter(polled -> polled.id().equals(table.id()))
            .filter(polled -> asMirrored(polled).equals(details.catalog()))
            .isPresent();
  }

  private Optional<RelationDefinition> describe() {
    return live.describe(Long.parseLong(table.id())).map(this::asMirrored);
  }

  /** A unique index is not worth a new copy to a table that is mirrored by whole rows. */
  private RelationDefinition asMirrored(SourceTable described) {
    RelationDefinition catalog =
        PostgresDetails.of(described).catalog().withoutBoundsOn(details.stored().pinned());
    return table.shape().key().isEmpty()
            && !described.shape().key().isEmpty()
            && catalog.keyOrigin() == KeyOrigin.UNIQUE_INDEX
        ? catalog.withoutKey()
        : catalog;
  }

  /** With the table gone from the catalog, only the same names in the same order are trusted. */
  private ColumnMatcher.Match matchDropped(RelationMessage relation) {
    RelationColumns earlier = details.columns();
    List<Integer> numbers =
        ColumnMatcher.byName(relation, earlier, details.catalog().columns()).numbers();
    boolean same = numbers.equals(earlier.attributes().stream().map(PgAttribute::number).toList());
    return new ColumnMatcher.Match(numbers, same, same ? List.of() : numbers);
  }

  private Optional<String> advance(RelationDefinition catalog, RelationColumns logged) {
    PostgresDetails next = details.follow(catalog, logged);
    if (next.equals(details)) {
      return Optional.empty();
    }
    AddedColumns.Outcome added = defaults.follow(details, next);
    Optional<String> cause = SilentChanges.between(details.catalog(), catalog).or(added::cause);
    if (cause.isPresent()) {
      reportedColumns = catalog.columns();
    } else {
      cause = unreported(details.columns(), logged);
    }
    retype(added.details());
    return cause;
  }

  private void adopt(SourceTable described) {
    table = described;
    details = PostgresDetails.of(described);
    converter = new TupleConverter(details);
    inspector = new TupleInspector(details);
  }

  /** Finds a change that the WAL shows and the catalog did not, as it was undone or built upon. */
  private Optional<String> unreported(RelationColumns before, RelationColumns logged) {
    RelationColumns reported = reportedColumns;
    for (PgAttribute column : logged.attributes()) {
      Optional<String> cause = SilentChanges.column(before, column);
      if (cause.isPresent() && (reported == null || !reported.hasWithType(column))) {
        return cause;
      }
    }
    boolean keyKnown = reported != null && SilentChanges.sameKey(reported, logged);
    return when(!keyKnown && !SilentChanges.sameKey(before, logged), SilentChanges.KEY_CHANGED);
  }
}
