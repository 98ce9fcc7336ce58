package io.icewake.postgres.copy;

import static java.util.Objects.requireNonNull;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.Attribute;
import io.icewake.postgres.catalog.Description;
import io.icewake.postgres.catalog.Details;
import io.icewake.postgres.catalog.TableCatalog;
import io.icewake.postgres.catalog.TypeChanges;
import io.icewake.postgres.connect.ServerText;
import io.icewake.postgres.connect.Sql;
import io.icewake.postgres.types.Digits;
import io.icewake.source.ScanException;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.source.View;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.copy.CopyOut;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * One table in a view. Its sessions stay in their transactions until it is closed, and the first of
 * them holds the lock.
 */
final class TableScan implements View.Scan {
  private static final String LOCK_WAIT = "5s";

  // The planner may know nothing of a new table, and would then sort it or read all of it per
  // chunk.
  private static final String PLAN =
      "SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;"
          + " SET LOCAL max_parallel_workers_per_gather = 0";

  private final TableName name;
  private final Sessions sessions;
  private final String snapshot;
  private final Consumer<TableScan> onClose;
  private final RowTurns turns = new RowTurns();
  private final Set<Session> held = new HashSet<>();
  private final Deque<Session> resting = new ArrayDeque<>();
  private @Nullable String ended;
  private @Nullable SourceTable table;
  private ServerText text = ServerText.UNICODE;
  private @Nullable CopyRows parser;
  private @Nullable KeyCollisions collisions;
  private @Nullable ChunkPlanner planner;
  private @Nullable Bookmark bookmark;
  private @Nullable Bookmark resumed;

  TableScan(TableName name, Sessions sessions, String snapshot, Consumer<TableScan> onClose) {
    this.name = name;
    this.sessions = sessions;
    this.snapshot = snapshot;
    this.onClose = onClose;
  }

  /** Locks, checks and plans. The caller closes the scan if this fails. */
  void prepare(TableCatalog catalog, int threads) {
    try {
      Session session = borrow();
      Connection connection = session.connection();
      Description then =
          catalog
              .describe(connection, name)
              .orElseThrow(() -> later("it did not exist when the copy began"));
      if (then.refusal().isEmpty()) {
        String only = then.partitioned() ? "" : "ONLY ";
        Queries.execute(
            connection, "LOCK TABLE " + only + Sql.identifier(name) + " IN ACCESS SHARE MODE");
      }
      // A rewrite or a truncation hides rows from every earlier snapshot.
      Description now = describeNow(catalog).orElseThrow(() -> later("it was dropped or renamed"));
      if (now.refusal().isPresent()) {
        // Not for good: the next survey leaves the table out, until it is mended.
        throw new ScanException(now.refusal().get().advice(), true);
      }
      if (!now.equals(then)) {
        throw later("it was altered, rewritten or truncated after the copy began");
      }
      RepeatedKeys.requireNone(connection, then);
      text = sessions.text(session);
      planner = new ChunkPlanner(connection, then, threads);
      bookmark = Bookmark.take(connection, planner.plan());
      adopt(then.table());
      rest(session);
    } catch (SQLException e) {
      throw translate(e);
    }
  }

  @Override
  public SourceTable table() {
    return requireNonNull(table);
  }

  @Override
  public Optional<SourceTable> fit(View.Target target) {
    List<Attribute> numerics = TypeChanges.toMeasure(table(), target);
    Map<Integer, Digits> digits =
        numerics.isEmpty()
            ? Map.of()
            : query(with -> ValueQueries.digits(with, requireNonNull(planner), numerics));
    adopt(TypeChanges.forCopy(table(), target, digits).table(name, table().id()));
    return Optional.of(table());
  }

  @Override
  public List<View.Chunk> chunks() {
    return requireNonNull(bookmark).chunks().stream().<View.Chunk>map(Ranges::new).toList();
  }

  @Override
  public Optional<String> bookmark() {
    return Optional.of(requireNonNull(bookmark).text());
  }

  @Override
  public boolean resume(String text) {
    Bookmark earlier = Bookmark.parse(text);
    Bookmark now = requireNonNull(bookmark);
    if (!now.isSoonAfter(earlier) || !requireNonNull(planner).fits(earlier.chunks())) {
      return false;
    }
    resumed = earlier;
    bookmark = now.withChunks(earlier.chunks());
    return true;
  }

  /** Ends the scan if it has one of these server processes. */
  void giveWay(Set<Integer> blockers) {
    synchronized (this) {
      if (held.stream().noneMatch(session -> blockers.contains(session.pid()))) {
        return;
      }
    }
    end("the copy gave way to a statement that waited for its lock");
  }

  @Override
  public void close() {
    end("the copy was stopped");
    onClose.accept(this);
  }

  private void adopt(SourceTable described) {
    Details details = Details.of(described);
    table = described;
    parser = new CopyRows(details.converters(), text);
    collisions = new KeyCollisions(name, details, requireNonNull(planner));
  }

  private Optional<Description> describeNow(TableCatalog catalog) throws SQLException {
    Session session = sessions.take();
    try {
      return catalog.describe(session.connection(), name);
    } finally {
      sessions.giveBack(session);
    }
  }

  private <T> T query(Work<T> work) {
    Session session = null;
    try {
      session = borrow();
      Queries.execute(session.connection(), PLAN);
      T result = work.on(session.connection());
      rest(session);
      session = null;
      return result;
    } catch (SQLException e) {
      throw translate(e);
    } finally {
      if (session != null) {
        abandon(session);
      }
    }
  }

  private Session borrow() throws SQLException {
    synchronized (this) {
      requireRunning();
      Session session = resting.poll();
      if (session != null) {
        return session;
      }
    }
    Session session = sessions.take();
    synchronized (this) {
      if (ended != null) {
        sessions.giveBack(session);
      }
      requireRunning();
      held.add(session);
    }
    session.enter(snapshot);
    Queries.execute(session.connection(), "SET LOCAL lock_timeout = " + Sql.literal(LOCK_WAIT));
    return session;
  }

  /** Rows that were read while the lock was lost do not count. */
  private synchronized void rest(Session session) {
    requireRunning();
    resting.push(session);
  }

  /** The session may be the one with the lock, so no chunk can be trusted from here on. */
  private void abandon(Session session) {
    synchronized (this) {
      if (ended == null) {
        ended = "another part of the copy failed";
      }
      if (!held.remove(session)) {
        return;
      }
    }
    sessions.discard(session);
  }

  private void end(String reason) {
    List<Session> quiet;
    List<Session> working;
    synchronized (this) {
      if (ended == null) {
        ended = reason;
      }
      quiet = List.copyOf(resting);
      quiet.forEach(held::remove);
      working = List.copyOf(held);
      resting.clear();
      held.clear();
    }
    working.forEach(sessions::discard);
    quiet.forEach(sessions::giveBack);
  }

  private synchronized void requireRunning() {
    if (ended != null) {
      throw later(ended);
    }
  }

  private synchronized RuntimeException translate(SQLException failure) {
    if (ended != null) {
      return later(ended);
    }
    ServerErrorMessage server =
        failure instanceof PSQLException e ? e.getServerErrorMessage() : null;
    String cause = server == null ? "" : String.valueOf(server.getMessage());
    return switch (String.valueOf(failure.getSQLState())) {
      case "55P03", "40P01" -> later("another session holds a lock on it");
      case "42P01", "3F000", "42703", "42809" -> later("it was dropped, renamed or altered");
      case "40001", "72000", "22023", "42704" -> later(cause);
      case "42501" -> never(cause, "`icewake check --sql` prints the grants that it needs.");
      case "22021", "22P05" -> never(cause, "Mend the text that has no Unicode form.");
      case "54000" ->
          never(cause, "Shorten the row whose text exceeds 1 GB, or exclude the table.");
      case "XX001", "XX002" -> never(cause, "Repair the table in the source.");
      default -> sessions.failure("copy " + name, failure);
    };
  }

  private ScanException later(String cause) {
    return new ScanException("Cannot copy " + name + " now: " + cause + ".", true);
  }

  private ScanException never(String cause, String fix) {
    return new ScanException("Cannot copy " + name + ": " + cause + ". " + fix, false);
  }

  private interface Work<T> {
    T on(Connection connection) throws SQLException;
  }

  private final class Ranges implements View.Chunk {
    private final ChunkPlanner sql = requireNonNull(planner);
    private final List<ChunkPlanner.Range> ranges;

    Ranges(List<ChunkPlanner.Range> ranges) {
      this.ranges = ranges;
    }

    @Override
    public void read(Consumer<@Nullable Object[]> rows) {
      KeyCollisions keys = requireNonNull(collisions);
      query(
          connection -> {
            CopyManager copies = connection.unwrap(PGConnection.class).getCopyAPI();
            for (ChunkPlanner.Range range : ranges) {
              // The server sends each row in a message of its own.
              CopyOut copy =
                  copies.copyOut(
                      "COPY (%s) TO STDOUT (ENCODING %s)"
                          .formatted(sql.query(range), Sql.literal(text.encoding())));
              turns.readAll(
                  copy,
                  requireNonNull(parser),
                  row -> {
                    keys.watch(row);
                    rows.accept(row);
                  });
            }
            keys.requireNone(connection);
            return true;
          });
    }

    @Override
    public boolean isUnchanged(long rows) {
      Bookmark earlier = resumed;
      List<String> parts = ranges.stream().map(sql::rowsOf).toList();
      return earlier != null && query(connection -> earlier.sawSameRows(connection, parts, rows));
    }
  }
}
