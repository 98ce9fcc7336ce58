package io.icewake.mysql.connection;

import static io.icewake.failure.StandardErrorCode.SOURCE_LOGIN_REFUSED;
import static io.icewake.failure.StandardErrorCode.SOURCE_MISCONFIGURED;
import static io.icewake.failure.StandardErrorCode.SOURCE_PRIVILEGE_MISSING;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.SOURCE_URL_INVALID;
import static io.icewake.mysql.connection.MysqlErrorCode.MYSQL_TLS_FAILED;

import io.icewake.config.SourceUrl;
import io.icewake.failure.OutageException;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import java.io.FileNotFoundException;
import java.nio.file.FileSystemException;
import java.security.GeneralSecurityException;
import java.sql.SQLException;
import java.util.Set;
import java.util.function.Function;

/** The server's error numbers, and whose fault each is. */
public final class MysqlErrors {
  private MysqlErrors() {}

  /** Whether the user lacks a privilege, or may not log in. */
  public static boolean isDenied(SQLException error) {
    return Set.of(1044, 1045, 1142, 1143, 1227).contains(error.getErrorCode());
  }

  /** Whether the server takes no writes, as a replica may not. */
  public static boolean isReadOnly(SQLException error) {
    return error.getErrorCode() == 1290;
  }

  /** Whether a wait for a lock or a statement's time ran out, or it was ended as a deadlock. */
  public static boolean isBlocked(SQLException error) {
    return Set.of(1205, 1213, 1969, 3024).contains(error.getErrorCode());
  }

  /** Whether a table is gone, or is not what it was when the transaction began. */
  public static boolean isRedefined(SQLException error) {
    return error.getErrorCode() == 1146 || error.getErrorCode() == 1412;
  }

  /** Whether DDL, under way or done, kept a statement from a table. */
  public static boolean isBusy(SQLException error) {
    return isBlocked(error) || isRedefined(error);
  }

  /** Whether a MERGE table's union lacks a table, or has one that does not fit it. */
  public static boolean isBrokenUnion(SQLException error) {
    return error.getErrorCode() == 1168;
  }

  /** Whether one table's files are damaged or missing, as after DISCARD TABLESPACE. */
  public static boolean isDamaged(SQLException error) {
    return Set.of(144, 145, 1034, 1194, 1195, 1712, 1812, 1814, 1877, 1932)
        .contains(error.getErrorCode());
  }

  /** Whether the server cannot send its binary log from where it was asked to. */
  public static boolean isLogRefused(SQLException error) {
    return error.getErrorCode() == 1236;
  }

  /** The server's or the driver's words, without a full stop. */
  public static String reason(SQLException error) {
    return String.valueOf(error.getMessage()).replaceAll("^\\(conn=-?\\d+\\) |\\.$", "");
  }

  static boolean isTlsMissing(SQLException error) {
    return reason(error).contains("ssl not enabled in the server");
  }

  static RuntimeException translate(SourceUrl url, String doing, SQLException error) {
    String cause =
        "Cannot %s (%s:%s/%s): %s."
            .formatted(doing, url.host(), url.port(), url.database(), reason(error));
    Problem problem = problem(error, cause, doing.equals(MysqlConnections.CONNECT));
    return problem.is(SOURCE_UNAVAILABLE)
        ? new OutageException(problem, error)
        : new SetupException(problem, error);
  }

  private static Problem problem(SQLException error, String cause, boolean connecting) {
    if (error.getErrorCode() == 3159 || isTlsMissing(error) || isCertificateFault(error)) {
      String fix =
          "Check ssl-mode, ssl-ca and keyStore in source.url against the server's TLS set-up.";
      return new Problem(MYSQL_TLS_FAILED, cause, fix);
    }
    if (isDenied(error) && !connecting) {
      String fix = "`icewake check --sql` prints the grants that an administrator must run.";
      return new Problem(SOURCE_PRIVILEGE_MISSING, cause, fix);
    }
    Function<String, Problem> login = fix -> new Problem(SOURCE_LOGIN_REFUSED, cause, fix);
    Function<String, Problem> url = fix -> new Problem(SOURCE_URL_INVALID, cause, fix);
    return switch (error.getErrorCode()) {
      case 1045, 1698 ->
          login.apply(
              "Correct the user and password in source.url, and its TLS options if the account requires TLS.");
      case 1044 -> login.apply("Correct the database's name in source.url, or grant SELECT on it.");
      case 1049 -> url.apply("Correct the database's name in source.url.");
      case 1130, 1820, 1862, 3118, 4151 ->
          login.apply(
              "Let the account log in from this machine, unlock it, or renew its password.");
      case 1381 -> new Problem(SOURCE_MISCONFIGURED, cause, "Turn the binary log on.");
      default ->
          connecting && Set.of("S1009", "S1010").contains(String.valueOf(error.getSQLState()))
              ? url.apply("Check the options in source.url.")
              : new Problem(SOURCE_UNAVAILABLE, cause, "");
    };
  }

  private static boolean isCertificateFault(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof GeneralSecurityException
          || cause instanceof FileNotFoundException
          || cause instanceof FileSystemException
          || String.valueOf(cause.getMessage())
              .matches("(?is).*(certificate|keystore|hostname verif).*")) {
        return true;
      }
    }
    return false;
  }
}
