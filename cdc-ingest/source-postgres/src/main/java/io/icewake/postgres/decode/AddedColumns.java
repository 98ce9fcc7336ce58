package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.MissingValue;
import io.icewake.postgres.catalog.PartitionLayout;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.catalog.RelationDefinition.Partition;
import io.icewake.postgres.types.NumericDigits;
import io.icewake.postgres.types.PgType;
import io.icewake.source.RejectedValue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Finds what a table's old rows have in the columns that it gains.
 *
 * <p>When the catalog first shows a column, each leaf that was in the table before it is a witness:
 * by its {@link MissingValue}, or by having none and the same file as before. A leaf that came or
 * was rewritten meanwhile is read anyway. The value is fetched when the WAL brings the column.
 */
final class AddedColumns {
  /**
   * The table with its new columns accounted for.
   *
   * @param cause why the old rows' values are not known, if so
   */
  record Outcome(PostgresDetails details, Optional<String> cause) {}

  private final LiveCatalog live;
  private final long table;

  /** By column number. They are converted when asked for, since a pin may change the type. */
  private final Map<Integer, String> texts = new HashMap<>();

  AddedColumns(LiveCatalog live, long table) {
    this.live = live;
    this.table = table;
  }

  @Nullable Object value(int number, PostgresDetails details) {
    String text = texts.get(number);
    List<Integer> numbers =
        details.columns().attributes().stream().map(PgAttribute::number).toList();
    return text == null || !numbers.contains(number)
        ? null
        : details.converters()[numbers.indexOf(number)].convert(text);
  }

  Outcome follow(PostgresDetails before, PostgresDetails after) {
    List<String> causes = new ArrayList<>();
    Map<Integer, Long> witnesses = new HashMap<>(before.ahead().defaults());
    witnesses.replaceAll((number, oid) -> stayed(oid, before.catalog(), after.catalog()) ? oid : 0);
    for (PgAttribute column : after.catalog().columns().attributes()) {
      if (column.number() > before.catalog().columns().highest()) {
        findWitness(column, before.catalog(), after.catalog(), witnesses).ifPresent(causes::add);
      }
    }
    PostgresDetails next = after;
    for (PgAttribute column : after.columns().attributes()) {
      Long witness = witnesses.get(column.number());
      if (witness == null) {
        continue;
      }
      Optional<String> text = fetch(column, after.catalog(), witness);
      if (text.isPresent()) {
        texts.put(column.number(), text.get());
        if (next.stored().type(column).kind() == PgType.Kind.NUMERIC) {
          next =
              next.with(next.stored().widen(next.columns(), column, NumericDigits.of(text.get())));
        }
      }
      if (text.isEmpty() || value(column.number(), next) instanceof RejectedValue) {
        causes.add(unknown(column));
      }
    }
    witnesses.keySet().removeIf(number -> number <= after.columns().highest());
    return new Outcome(
        next.with(next.ahead().withDefaults(witnesses)), causes.stream().findFirst());
  }

  /** Notes a witness if the column has a default, and returns why there is no proof, if so. */
  private Optional<String> findWitness(
      PgAttribute column,
      RelationDefinition before,
      RelationDefinition now,
      Map<Integer, Long> witnesses) {
    // The files that the leaves had before the column; 0 for one that was created empty since.
    Map<Long, Long> files = new LinkedHashMap<>();
    Map<Long, Long> filesNow = new HashMap<>();
    if (now.file() != 0) {
      files.put(table, before.file());
      filesNow.put(table, now.file());
    }
    PartitionLayout earlier = new PartitionLayout(before);
    PartitionLayout later = new PartitionLayout(now);
    for (Partition leaf : now.partitions().stream().filter(Partition::isLeaf).toList()) {
      filesNow.put(leaf.oid(), leaf.file());
      if (earlier.shares(leaf.oid(), later)) {
        files.put(leaf.oid(), earlier.find(leaf.oid()).orElseThrow().file());
      } else if (later.ancestry(leaf.oid()).stream()
          .allMatch(one -> one.bornEmpty() || earlier.shares(one.oid(), later))) {
        files.put(leaf.oid(), 0L);
      }
    }
    List<Long> leaves = List.copyOf(files.keySet());
    List<MissingValue> found =
        now.filled().contains(column.number())
            ? live.missingValues(table, column, leaves)
            : leaves.stream()
                .map(oid -> new MissingValue(oid, filesNow.getOrDefault(oid, 0L), null))
                .toList();
    Map<Optional<String>, Long> testimony = new HashMap<>();
    boolean allNew = leaves.size() == filesNow.size();
    for (MissingValue leaf : found) {
      long file = files.getOrDefault(leaf.relation(), 0L);
      if (leaf.text() != null || leaf.file() == file) {
        // The newest partition is the last to be dropped.
        testimony.merge(Optional.ofNullable(leaf.text()), leaf.relation(), Math::max);
      }
      allNew &= file == 0 && leaf.file() == leaf.relation();
    }
    if (found.size() < leaves.size() || testimony.size() > 1) {
      return Optional.of(unknown(column));
    }
    testimony.forEach((text, oid) -> text.ifPresent(some -> witnesses.put(column.number(), oid)));
    return SilentChanges.when(
        testimony.isEmpty() && !allNew,
        "it was rewritten when or after column " + column.name() + " was added");
  }

  /** The catalog's type may be a later one than the WAL's. */
  private Optional<String> fetch(PgAttribute logged, RelationDefinition catalog, long witness) {
    return catalog
        .columns()
        .find(logged.number())
        .filter(column -> SilentChanges.keepsValues(logged, column))
        .flatMap(column -> live.missingValues(table, column, List.of(witness)).stream().findFirst())
        .map(MissingValue::text);
  }

  private boolean stayed(long leaf, RelationDefinition before, RelationDefinition now) {
    return leaf == table || new PartitionLayout(before).shares(leaf, new PartitionLayout(now));
  }

  private static String unknown(PgAttribute column) {
    return "column " + column.name() + " was added with a default that the catalog cannot give";
  }
}
