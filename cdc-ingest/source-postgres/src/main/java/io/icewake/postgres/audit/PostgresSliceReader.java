package io.icewake.postgres.audit;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.Backoff;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.DescribedTable;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.slice.SliceConditions;
import io.icewake.postgres.snapshot.CopyRowParser;
import io.icewake.postgres.snapshot.ScanPlan;
import io.icewake.postgres.types.TextConverter;
import io.icewake.source.ArrayRowBuilder;
import io.icewake.source.RejectedValue;
import io.icewake.source.SliceReader;
import io.icewake.source.SourceTable;
import io.icewake.writer.RowBuilder;
import io.icewake.writer.Slice;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyOut;

/** Reads slices of one table. It waits for the rate only between its transactions. */
public final class PostgresSliceReader implements SliceReader {
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(3);
  private static final Backoff POLLS = new Backoff(Duration.ofMillis(2), Duration.ofMillis(100));
  private static final int SLICES_PER_STATEMENT = 4;

  /** DDL may be waiting for the lock, so no further statement begins under it after this. */
  private static final Duration LONGEST_LOCK = Duration.ofMillis(200);

  /** The encodings in which all text can be sent as UTF-8. */
  private static final Set<String> DIGESTED_ENCODINGS = Set.of("UTF8", "LATIN1");

  // A transaction keeps its locks until it is visible. One that is idle has not begun to commit.
  private static final String WRITERS =
      """
      SELECT DISTINCT virtualtransaction FROM pg_locks l
      WHERE locktype = 'relation' AND granted AND relation = ANY (?::int8[]::oid[])
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock')
        AND NOT EXISTS (SELECT FROM pg_stat_activity a
          WHERE a.pid = l.pid AND a.state = 'idle in transaction')
      """;

  private static final String KEY_IS_INDEXED =
      """
      SELECT coalesce(bool_and(EXISTS (SELECT FROM pg_index i
        WHERE i.indrelid = leaf AND i.indisvalid AND i.indpred IS NULL
          AND ARRAY(SELECT a.attname::text FROM generate_series(0, ?) place
            JOIN pg_attribute a ON a.attrelid = leaf AND a.attnum = i.indkey[place]
            JOIN pg_opclass k ON k.oid = i.indclass[place] JOIN pg_am m ON m.oid = k.opcmethod
            WHERE m.amname = 'btree' AND k.opcdefault AND i.indoption[place] = 0
              AND i.indcollation[place] = a.attcollation ORDER BY place) = ?::text[])), true)
      FROM unnest(?::int8[]::oid[]) leaf
      """;

  private final SourceTable table;
  private final PostgresDetails details;
  private final SliceTransactions transactions;
  private long unpaidBytes;
  private @Nullable KeyOrder keyOrder;

  /**
   * What the key's index offers.
   *
   * @param indexed whether each leaf has one in the order of the key's own columns
   */
  private record KeyOrder(boolean indexed, boolean asIceberg) {}

  public PostgresSliceReader(SourceTable table, SliceTransactions transactions) {
    this.table = table;
    this.details = PostgresDetails.of(table);
    this.transactions = transactions;
  }

  @Override
  public boolean ordersKeyAsIceberg() {
    return keyOrder().indexed && keyOrder().asIceberg;
  }

  @Override
  public Optional<List<List<Object>>> keysAfter(List<Object> after, int step, int count) {
    if (!keyOrder().indexed) {
      return Optional.empty();
    }
    String key = names(key());
    TextConverter[] all = details.converters();
    TextConverter[] converters =
        table.shape().key().stream().map(at -> all[at]).toArray(TextConverter[]::new);
    String walk =
        "SELECT %1$s FROM (SELECT %1$s, row_number() OVER (ORDER BY %1$s) AS %2$s"
            + " FROM (SELECT %1$s FROM %3$s AND %4$s ORDER BY %1$s LIMIT %5$s) k) k"
            + " WHERE %2$s %% %6$s = 0 ORDER BY %1$s";
    return transact(
        (with, now) -> {
          Optional<String> behind = new SliceConditions(with, table, Set.of()).keysAfter(after);
          if (behind.isEmpty()) {
            return Optional.empty();
          }
          Queries.execute(with, ScanPlan.KEY_ORDER.sql());
          // No column can have a system column's name.
          String query =
              walk.formatted(key, "ctid", rows(now), behind.get(), (long) step * count, step);
          List<List<Object>> keys = new ArrayList<>();
          copy(with, query, converters, row -> keys.add(present(row)));
          return Optional.of(keys).filter(found -> found.stream().allMatch(this::isWholeKey));
        });
  }

  @Override
  public Optional<Digester> digester(List<Integer> columns) {
    ServerEncoding encoding = transactions.call(table, this::encoding);
    if (!DIGESTED_ENCODINGS.contains(encoding.name())) {
      return Optional.empty();
    }
    CanonicalRow form = new CanonicalRow(details, columns);
    return Optional.of(
        new Digester() {
          @Override
          public List<Digest> digests(List<Slice> slices) {
            List<Digest> digests = new ArrayList<>();
            while (digests.size() < slices.size()) {
              List<Slice> left = slices.subList(digests.size(), slices.size());
              digests.addAll(transact((with, now) -> digestSome(with, now, form, left)));
            }
            return digests;
          }

          @Override
          public long hash(@Nullable Object[] values) {
            return form.hash(values);
          }
        });
  }

  @Override
  public void read(Slice slice, Consumer<@Nullable Object[]> rows) {
    awaitWriters();
    transact(
        (with, now) -> {
          String condition = new SliceConditions(with, table, slice.columnIds()).covering(slice);
          String query =
              "SELECT %s FROM %s AND %s"
                  .formatted(names(details.columns().attributes()), rows(now), condition);
          copy(with, query, details.converters(), rows);
          return true;
        });
  }

  /** The digests of at least the first of some slices. */
  private List<Digest> digestSome(
      Connection with, DescribedTable now, CanonicalRow form, List<Slice> slices)
      throws SQLException {
    long start = System.nanoTime();
    long enough = transactions.context().pacer().statementBytes();
    SliceConditions conditions =
        new SliceConditions(with, table, new Slice.AnyOf(slices).columnIds());
    List<Digest> digests = new ArrayList<>();
    do {
      StringJoiner query = new StringJoiner(" UNION ALL ", "", " ORDER BY 1");
      int end = Math.min(slices.size(), digests.size() + SLICES_PER_STATEMENT);
      for (int i = digests.size(); i < end; i++) {
        // OFFSET keeps the server from computing each row's form twice.
        query.add(
            ("SELECT %s, count(*), coalesce(sum(%s), 0)::text, sum(octet_length(form))"
                    + " FROM (SELECT %s AS form FROM %s AND %s OFFSET 0) r")
                .formatted(
                    i,
                    CanonicalRow.hashSql("form"),
                    form.sql(),
                    rows(now),
                    conditions.covering(slices.get(i))));
      }
      Queries.RowReader<Digest> reader =
          row ->
              new Digest(
                  row.getLong(2), new BigInteger(row.getString(3)).longValue(), row.getLong(4));
      for (Digest digest : Queries.list(with, query.toString(), reader)) {
        digests.add(digest);
        unpaidBytes += digest.bytes();
      }
    } while (digests.size() < slices.size()
        && unpaidBytes < enough
        && System.nanoTime() - start < LONGEST_LOCK.toNanos());
    return digests;
  }

  /**
   * Waits, holding nothing, for each transaction that may have written to the table and be in the
   * WAL already. Only its own user or an administrator can see whether it waits for a standby.
   */
  private void awaitWriters() {
    long[] oids =
        LongStream.concat(
                LongStream.of(Long.parseLong(table.id())),
                details.catalog().partitions().stream()
                    .mapToLong(RelationDefinition.Partition::oid))
            .toArray();
    long start = System.nanoTime();
    List<String> waiting = writers(oids);
    for (int polls = 0; !waiting.isEmpty(); polls++) {
      if (System.nanoTime() - start > LONGEST_WAIT.toNanos()
          || Thread.currentThread().isInterrupted()) {
        throw transactions
            .failures(table)
            .retryable("a transaction that wrote to it has not ended");
      }
      LockSupport.parkNanos(POLLS.delay(polls).toNanos());
      waiting.retainAll(writers(oids));
    }
  }

  private List<String> writers(long[] oids) {
    return transactions.call(
        table, with -> Queries.list(with, WRITERS, row -> row.getString(1), (Object) oids));
  }

  private KeyOrder keyOrder() {
    if (keyOrder == null) {
      keyOrder = key().isEmpty() ? new KeyOrder(false, false) : transact(this::readKeyOrder);
    }
    return keyOrder;
  }

  private KeyOrder readKeyOrder(Connection with, DescribedTable now) throws SQLException {
    String[] names = key().stream().map(PgAttribute::name).toArray(String[]::new);
    long[] leaves = now.leaves().stream().mapToLong(DescribedTable.Leaf::oid).toArray();
    return new KeyOrder(
        Queries.isTrue(with, KEY_IS_INDEXED, names.length - 1, names, leaves),
        new SliceConditions(with, table, Set.of()).sortsKeyAsIceberg());
  }

  private <T> T transact(SliceTransactions.TableWork<T> work) {
    try {
      return transactions.onTable(table, work);
    } finally {
      transactions.context().pacer().pay(unpaidBytes);
      unpaidBytes = 0;
    }
  }

  private void copy(
      Connection with, String query, TextConverter[] converters, Consumer<@Nullable Object[]> rows)
      throws SQLException {
    CopyRowParser parser = new CopyRowParser(converters, encoding(with));
    RowBuilder builder = new ArrayRowBuilder(rows);
    CopyOut copy = parser.copyOut(with, query);
    try {
      for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
        unpaidBytes += line.length;
        parser.parse(line, builder);
      }
    } finally {
      // The driver would let no other statement use the connection.
      if (copy.isActive()) {
        PostgresConnections.abort(with);
      }
    }
  }

  private ServerEncoding encoding(Connection with) throws SQLException {
    return ServerEncoding.of(with, transactions.context().connections());
  }

  /** What follows FROM, up to the end of a WHERE clause. A partition may be attached meanwhile. */
  private static String rows(DescribedTable now) {
    String name = PgSql.identifier(now.table().name());
    String leaves =
        now.leaves().stream()
            .map(leaf -> Long.toString(leaf.oid()))
            .collect(Collectors.joining(","));
    return now.partitioned()
        ? name + " WHERE tableoid = ANY ('{" + leaves + "}'::oid[])"
        : "ONLY " + name + " WHERE true";
  }

  private List<PgAttribute> key() {
    return table.shape().key().stream().map(details.columns().attributes()::get).toList();
  }

  private boolean isWholeKey(List<Object> values) {
    return values.size() == table.shape().key().size();
  }

  private static List<Object> present(@Nullable Object[] row) {
    return Arrays.stream(row)
        .filter(value -> value != null && !(value instanceof RejectedValue))
        .map(value -> requireNonNull(value))
        .toList();
  }

  private static String names(List<PgAttribute> columns) {
    return columns.stream()
        .map(one -> PgSql.identifier(one.name()))
        .collect(Collectors.joining(", "));
  }
}
