package io.icewake.postgres.snapshot;

import static io.icewake.failure.StandardErrorCode.SOURCE_PRIVILEGE_MISSING;
import static io.icewake.failure.StandardErrorCode.TABLE_BUSY;
import static io.icewake.failure.StandardErrorCode.TABLE_UNREADABLE;

import io.icewake.failure.ErrorCode;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.PostgresErrors;
import io.icewake.source.ScanException;
import java.sql.SQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * Tells the errors in reading a table that are its own from those of the source.
 *
 * @param doing to follow "Cannot", such as "copy public.orders"
 */
public record ScanFailures(PostgresConnections connections, String doing) {
  public static final String NO_PRIVILEGE = "42501";
  private static final String LOCK_NOT_AVAILABLE = "55P03";

  static boolean isLockTimeout(SQLException failure) {
    return LOCK_NOT_AVAILABLE.equals(failure.getSQLState());
  }

  public RuntimeException translate(SQLException failure) {
    ServerErrorMessage server = PostgresErrors.server(failure);
    String cause = server == null ? "" : String.valueOf(server.getMessage());
    return switch (String.valueOf(failure.getSQLState())) {
      case LOCK_NOT_AVAILABLE, "40P01" -> retryable("another session holds a lock on it");
      case "42P01", "3F000", "42703", "42809" -> retryable("it was dropped, renamed or altered");
      case "40001", "72000", "22023", "42704" -> retryable(cause);
      // The server's message would quote the value.
      case "22P02", "22003", "22007", "22008" -> retryable("a key's type no longer has a value");
      case NO_PRIVILEGE ->
          permanent(
              SOURCE_PRIVILEGE_MISSING,
              cause,
              "`icewake check --sql` prints the grants that it needs.");
      case "22021", "22P05" ->
          permanent(TABLE_UNREADABLE, cause, "Mend the text that has no Unicode form.");
      case "54000" ->
          permanent(
              TABLE_UNREADABLE,
              cause,
              "Shorten the row whose text exceeds 1 GB, or exclude the table.");
      case "XX001", "XX002" ->
          permanent(TABLE_UNREADABLE, cause, "Repair the table in the source.");
      default -> connections.failure(doing, failure);
    };
  }

  public ScanException retryable(String cause) {
    return new ScanException(TABLE_BUSY, "Cannot " + doing + " now: " + cause + ".", "", true);
  }

  private ScanException permanent(ErrorCode code, String cause, String fix) {
    return new ScanException(code, "Cannot " + doing + ": " + cause + ".", fix, false);
  }
}
