package io.icewake.postgres.connection;

import io.icewake.config.SourceUrl;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import java.io.FileNotFoundException;
import java.nio.file.FileSystemException;
import java.security.GeneralSecurityException;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Decides whose fault an error is: the user's if there is a fix to name, else an outage. */
final class PostgresErrors {
  private static final String TLS_FIX =
      "Check sslmode, sslrootcert, sslcert and sslkey in source.url against the server's TLS"
          + " set-up.";

  private PostgresErrors() {}

  static RuntimeException translate(SourceUrl url, String doing, SQLException cause) {
    String message =
        "Cannot %s (%s:%s/%s): %s."
            .formatted(doing, url.host(), url.port(), url.database(), reason(cause));
    return fix(cause)
        .<RuntimeException>map(fix -> new SetupException(message + " " + fix, cause))
        .orElseGet(() -> new OutageException(message, cause));
  }

  /** Leaves out the server's detail and context, which may quote rows. */
  private static String reason(SQLException cause) {
    ServerErrorMessage server = server(cause).orElse(null);
    String reason = String.valueOf(server == null ? cause.getMessage() : server.getMessage());
    reason = reason.replaceFirst("\\.$", "");
    Throwable inner = cause.getCause();
    return inner == null || inner.getMessage() == null || reason.contains(inner.getMessage())
        ? reason
        : reason + " (" + inner.getMessage() + ")";
  }

  private static Optional<ServerErrorMessage> server(SQLException cause) {
    return cause instanceof PSQLException driver
        ? Optional.ofNullable(driver.getServerErrorMessage())
        : Optional.empty();
  }

  private static Optional<String> fix(SQLException cause) {
    if (isCertificateFault(cause)) {
      return Optional.of(TLS_FIX);
    }
    String state = Objects.requireNonNullElse(cause.getSQLState(), "");
    String text = String.valueOf(cause.getMessage());
    boolean fromDriver = server(cause).isEmpty();
    return Optional.ofNullable(
        switch (state) {
          case "28P01" -> "Correct the user and password in source.url.";
          case "28000" ->
              "Check the user and sslmode in source.url, and that the role may log in and"
                  + " pg_hba.conf lets it in from this machine.";
          case "3D000" -> "Correct the database's name in source.url.";
          case "42501" -> "`icewake check --sql` prints the grants that an administrator must run.";
          case "25006" -> "Use the primary, and a role whose transactions are not read-only.";
          case "53400" -> "Raise that limit, or drop replication slots that nobody uses.";
          case "22021", "22P05" ->
              "A name in the settings or the source has no form in UTF-8 or in the database's"
                  + " encoding. Choose another. The log of such a database needs a publication whose name is ASCII.";
          case "22023" -> "Check the options in source.url.";
          case "08004" -> !fromDriver ? null : text.contains("SSL") ? TLS_FIX : loginFix();
          case "08001" -> fromDriver && text.startsWith("Invalid ") ? optionFix() : null;
          case "08006" -> fromDriver && text.contains("could not be verified") ? TLS_FIX : null;
          default -> null;
        });
  }

  private static String loginFix() {
    return "Check the password and the options in source.url.";
  }

  private static String optionFix() {
    return "Correct that option in source.url.";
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
