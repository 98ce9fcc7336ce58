package io.icewake.postgres.copy;

import io.icewake.failure.OutageException;
import io.icewake.postgres.connect.Connections;
import io.icewake.postgres.connect.ServerText;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The connections of one view. Ordinary ones are used again, table after table. */
final class Sessions implements AutoCloseable {
  private final Connections connections;
  private final Deque<Session> idle = new ArrayDeque<>();
  private final Set<Session> busy = new HashSet<>();
  private boolean closed;

  Sessions(Connections connections) {
    this.connections = connections;
  }

  /** A session outside any transaction. */
  Session take() throws SQLException {
    synchronized (this) {
      requireOpen();
      Session session = idle.poll();
      if (session != null) {
        busy.add(session);
        return session;
      }
    }
    return adopt(connections.open());
  }

  /** A session to {@link #discard} after use. */
  Session takeReplication() throws SQLException {
    return adopt(connections.openReplication());
  }

  /** Takes back a session that runs no statement, and ends its transaction. */
  void giveBack(Session session) {
    try {
      session.leave();
    } catch (SQLException e) {
      discard(session);
      return;
    }
    synchronized (this) {
      if (busy.remove(session)) {
        idle.push(session);
      }
    }
  }

  /** Cuts a session, whatever it is doing. */
  void discard(Session session) {
    synchronized (this) {
      if (!busy.remove(session)) {
        return;
      }
    }
    session.cut();
  }

  /** Reads the text that a session receives. */
  ServerText text(Session session) throws SQLException {
    return ServerText.beside(session.connection(), connections);
  }

  RuntimeException failure(String doing, SQLException cause) {
    return connections.failure(doing, cause);
  }

  @Override
  public void close() {
    List<Session> quiet;
    List<Session> working;
    synchronized (this) {
      closed = true;
      quiet = List.copyOf(idle);
      working = List.copyOf(busy);
      idle.clear();
      busy.clear();
    }
    working.forEach(Session::cut);
    quiet.forEach(Session::close);
  }

  private synchronized Session adopt(Connection connection) throws SQLException {
    Session session = Session.of(connection);
    if (closed) {
      session.close();
    }
    requireOpen();
    busy.add(session);
    return session;
  }

  private void requireOpen() {
    if (closed) {
      throw new OutageException("The view of the source was closed.");
    }
  }
}
