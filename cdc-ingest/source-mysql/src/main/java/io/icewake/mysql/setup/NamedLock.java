package io.icewake.mysql.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.connection.MysqlSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A named lock that shows who runs a pipeline. The server frees it when its connection closes, or
 * has been silent for a minute, as when the owner's machine has died.
 */
public final class NamedLock implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NamedLock.class);
  private static final int SILENCE_SECONDS = 60;

  private final SharedConnection session;
  private final String name;
  private final CountDownLatch closed = new CountDownLatch(1);
  private boolean held;

  /** A lock's name holds for the whole server, and has at most 64 characters. */
  public NamedLock(SharedConnection session, String database, String pipeline) {
    this.session = session;
    name = "icewake_" + UUID.nameUUIDFromBytes((database + "\0" + pipeline).getBytes(UTF_8));
  }

  /** Takes the lock, unless another process has it. */
  public synchronized boolean acquire() {
    if (!held) {
      held = session.call("claim the pipeline", this::lock);
    }
    return held;
  }

  @Override
  public void close() {
    closed.countDown();
  }

  private boolean lock(Connection connection) throws SQLException {
    // The server takes a moment to see that a killed owner is gone.
    if (!MysqlSql.value(connection, "SELECT GET_LOCK(?, 0.5)", name).orElse("").equals("1")) {
      return false;
    }
    Queries.execute(connection, "SET wait_timeout = " + SILENCE_SECONDS);
    Thread thread = new Thread(this::keep, "icewake-claim");
    thread.setDaemon(true);
    thread.start();
    return true;
  }

  private void keep() {
    try {
      while (!closed.await(SILENCE_SECONDS / 4, TimeUnit.SECONDS)) {
        session.call("keep the claim", connection -> MysqlSql.value(connection, "SELECT 1"));
      }
    } catch (OutageException | SetupException e) {
      LOG.debug("The claim is lost, as the next use of its connection will show", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
