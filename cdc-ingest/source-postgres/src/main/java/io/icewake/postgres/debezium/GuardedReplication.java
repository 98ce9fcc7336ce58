package io.icewake.postgres.debezium;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;

import io.icewake.failure.OutageException;
import io.icewake.postgres.wal.ReplicationStart;
import io.icewake.postgres.wal.WalStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.ReplicationProtocol;
import org.postgresql.replication.PGReplicationConnectionImpl;
import org.postgresql.replication.PGReplicationStream;
import org.postgresql.replication.fluent.logical.LogicalReplicationOptions;
import org.postgresql.replication.fluent.logical.LogicalStreamBuilder;
import org.postgresql.replication.fluent.physical.PhysicalReplicationOptions;

/**
 * The replication connection that the source has checked, as the connector gets it. It creates no
 * slot, and the stream that the connector starts on it is a {@link GuardedStream}.
 */
final class GuardedReplication implements ReplicationProtocol {
  private final WalStream wal;
  private final BaseConnection connection;
  private final WalListener listener;
  private final PendingRecords pending;
  private final AtomicBoolean lent = new AtomicBoolean();
  private volatile @Nullable GuardedStream stream;
  private volatile boolean stopping;

  GuardedReplication(WalStream wal, WalListener listener, PendingRecords pending)
      throws SQLException {
    this.wal = wal;
    this.connection = wal.connection().unwrap(BaseConnection.class);
    this.listener = listener;
    this.pending = pending;
  }

  /** Only once, since a second connection might lead to another server. */
  Connection lend() {
    if (lent.getAndSet(true)) {
      throw new OutageException(SOURCE_UNAVAILABLE, "The replication connection was lost.", "");
    }
    return proxy(BaseConnection.class, this::onConnection);
  }

  boolean isStreaming() {
    return stream != null;
  }

  /** Has the connection confirm an LSN before it closes, which the engine does not promise. */
  void confirmOnStop(long lsn) {
    wal.acknowledge(lsn);
    stopping = true;
  }

  @Override
  public PGReplicationStream startLogical(LogicalReplicationOptions options) throws SQLException {
    // The driver's builder is its own options.
    WalStream.prepare((LogicalStreamBuilder) options);
    PGReplicationStream started = connection.getReplicationProtocol().startLogical(options);
    GuardedStream guarded = new GuardedStream(started, wal, listener, pending);
    stream = guarded;
    return guarded;
  }

  @Override
  public PGReplicationStream startPhysical(PhysicalReplicationOptions options) {
    throw new UnsupportedOperationException("The connector reads a logical slot");
  }

  private @Nullable Object onConnection(Object proxy, Method method, Object[] arguments)
      throws Throwable {
    return switch (method.getName()) {
      case "unwrap" -> proxy;
      case "getReplicationAPI" -> new PGReplicationConnectionImpl((BaseConnection) proxy);
      case "getReplicationProtocol" -> this;
      case "createStatement" -> guard((Statement) invoke(connection, method, arguments));
      // These would drop a warning that the stream has yet to check.
      case "clearWarnings", "getWarnings" -> null;
      case "close" -> {
        close();
        yield null;
      }
      default -> invoke(connection, method, arguments);
    };
  }

  /** No setting keeps the connector from making a missing slot anew, with a gap before it. */
  private Statement guard(Statement statement) {
    ReplicationStart start = wal.start();
    return proxy(
        Statement.class,
        (proxy, method, arguments) -> {
          if (arguments != null
              && arguments[0] instanceof String sql
              && sql.contains("CREATE_REPLICATION_SLOT ")) {
            throw start.after().gap(start.slot(), "the slot does not exist");
          }
          return invoke(statement, method, arguments);
        });
  }

  private void close() throws SQLException {
    GuardedStream started = stream;
    try {
      if (stopping && started != null) {
        started.close();
      }
    } finally {
      wal.abort();
    }
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(
        Proxy.newProxyInstance(
            GuardedReplication.class.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private static Object invoke(Object target, Method method, Object @Nullable [] arguments)
      throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getTargetException();
    }
  }
}
