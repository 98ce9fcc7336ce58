package io.icewake.postgres.connection;

import static io.icewake.failure.StandardErrorCode.SETTING_UNUSABLE;
import static io.icewake.failure.StandardErrorCode.SOURCE_LOGIN_REFUSED;
import static io.icewake.failure.StandardErrorCode.SOURCE_MISCONFIGURED;
import static io.icewake.failure.StandardErrorCode.SOURCE_PRIVILEGE_MISSING;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.SOURCE_URL_INVALID;
import static io.icewake.postgres.connection.PostgresErrorCode.POSTGRES_IS_STANDBY;
import static io.icewake.postgres.connection.PostgresErrorCode.POSTGRES_TLS_FAILED;

import io.icewake.config.SourceUrl;
import io.icewake.failure.ErrorCode;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import java.io.FileNotFoundException;
import java.nio.file.FileSystemException;
import java.security.GeneralSecurityException;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Decides whose fault an error is: the user's if there is a fix to name, else an outage. */
public final class PostgresErrors {
  private static final Fix TLS =
      new Fix(
          POSTGRES_TLS_FAILED,
          "Check sslmode, sslrootcert, sslcert and sslkey in source.url against the server's TLS set-up.");
  private static final Fix LOGIN =
      new Fix(SOURCE_LOGIN_REFUSED, "Check the password and the options in source.url.");
  private static final Fix OPTION =
      new Fix(SOURCE_URL_INVALID, "Correct that option in source.url.");

  private record Fix(ErrorCode code, String text) {}

  private PostgresErrors() {}

  static RuntimeException translate(SourceUrl url, String doing, SQLException cause) {
    String message =
        "Cannot %s (%s:%s/%s): %s."
            .formatted(doing, url.host(), url.port(), url.database(), reason(cause));
    Fix fix = isCertificateFault(cause) ? TLS : fix(cause);
    return fix == null
        ? new OutageException(SOURCE_UNAVAILABLE, message, "", cause)
        : new SetupException(fix.code, message, fix.text, cause);
  }

  /** Leaves out the server's detail and context, which may quote rows. */
  private static String reason(SQLException cause) {
    ServerErrorMessage server = server(cause);
    String reason = String.valueOf(server == null ? cause.getMessage() : server.getMessage());
    reason = reason.replaceFirst("\\.$", "");
    Throwable inner = cause.getCause();
    return inner == null || inner.getMessage() == null || reason.contains(inner.getMessage())
        ? reason
        : reason + " (" + inner.getMessage() + ")";
  }

  public static @Nullable ServerErrorMessage server(SQLException cause) {
    return cause instanceof PSQLException driver ? driver.getServerErrorMessage() : null;
  }

  private static @Nullable Fix fix(SQLException cause) {
    String text = String.valueOf(cause.getMessage());
    boolean fromDriver = server(cause) == null;
    return switch (String.valueOf(cause.getSQLState())) {
      case "28P01" -> new Fix(SOURCE_LOGIN_REFUSED, "Correct the user and password in source.url.");
      case "28000" ->
          new Fix(
              SOURCE_LOGIN_REFUSED,
              "Check the user and sslmode in source.url, and that the role may log in and"
                  + " pg_hba.conf lets it in from this machine.");
      case "3D000" -> new Fix(SOURCE_URL_INVALID, "Correct the database's name in source.url.");
      case "42501" ->
          new Fix(
              SOURCE_PRIVILEGE_MISSING,
              "`icewake check --sql` prints the grants that an administrator must run.");
      case "25006" ->
          new Fix(POSTGRES_IS_STANDBY, "Use a role whose transactions are not read-only.");
      case "53400" ->
          new Fix(
              SOURCE_MISCONFIGURED,
              "Raise that limit, or drop replication slots that nobody uses.");
      case "22021", "22P05" ->
          new Fix(
              SETTING_UNUSABLE,
              "A name in the settings or the source has no form in UTF-8 or in the database's"
                  + " encoding. Choose another. The log of such a database needs a publication whose name is ASCII.");
      case "22023" -> new Fix(SOURCE_URL_INVALID, "Check the options in source.url.");
      // The driver has one SQLSTATE for several faults of its own, and only its text tells which.
      case "08004" -> !fromDriver ? null : text.contains("SSL") ? TLS : LOGIN;
      case "08001" -> fromDriver && text.startsWith("Invalid ") ? OPTION : null;
      case "08006" -> fromDriver && text.contains("could not be verified") ? TLS : null;
      default -> null;
    };
  }

  private static boolean isCertificateFault(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof GeneralSecurityException
          || cause instanceof FileNotFoundException
          || cause instanceof FileSystemException) {
        return true;
      }
    }
    return false;
  }
}
