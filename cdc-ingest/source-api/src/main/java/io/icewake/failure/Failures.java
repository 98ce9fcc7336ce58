package io.icewake.failure;

import io.icewake.config.SettingsException;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableStateException;
import io.icewake.writer.feed.FeedException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CleanableFailure;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.RESTException;
import org.apache.iceberg.io.BulkDeletionFailureException;

/** Decides, in one place, whose fault an exception is. */
public final class Failures {
  private static final int MAX_CAUSES = 16;

  /** Clients that are optional on the class path, whose exceptions wrap no {@code IOException}. */
  private static final List<String> CLIENT_PACKAGES =
      List.of(
          "software.amazon.",
          "org.apache.thrift.",
          "org.apache.iceberg.hive.",
          "org.apache.iceberg.jdbc.",
          "org.apache.parquet.",
          "org.apache.avro.",
          "com.google.cloud.",
          "com.azure.");

  private static final Pattern REFUSED_KEY =
      Pattern.compile(
          "Access Key Id you provided does not exist|signature we calculated does not match");

  /** Whose fault a failure is. */
  public enum Kind {
    /** The user must change something. */
    SETUP,
    /** An outside service failed. */
    OUTAGE,
    BUG
  }

  private Failures() {}

  public static Kind kind(Throwable failure) {
    if (causes(failure).stream().anyMatch(Failures::isRefusedKey)) {
      return Kind.SETUP;
    }
    for (Throwable cause : causes(failure)) {
      if (cause instanceof SetupException
          || cause instanceof SettingsException
          || cause instanceof TableStateException
          || cause instanceof FeedException
          || cause instanceof NotAuthorizedException
          || cause instanceof ForbiddenException) {
        return Kind.SETUP;
      }
      if (isOutage(cause)) {
        return Kind.OUTAGE;
      }
    }
    return Kind.BUG;
  }

  /** The messages of a failure and its causes, each said once. */
  public static String describe(Throwable failure) {
    return describe(failure, UnaryOperator.identity());
  }

  /** The same, with a mask that sees each library's message before anything is cut from it. */
  public static String describe(Throwable failure, UnaryOperator<String> mask) {
    if (failure instanceof SetupException || failure instanceof SettingsException) {
      return String.valueOf(failure.getMessage());
    }
    StringBuilder text = new StringBuilder();
    for (Throwable cause : causes(failure)) {
      String message =
          withoutSecrets(
              mask.apply(Objects.requireNonNullElse(cause.getMessage(), cause.toString())));
      if (text.indexOf(message) < 0) {
        text.append(text.isEmpty() ? "" : ": ").append(message);
      }
      if (cause instanceof OutageException || cause instanceof SetupException) {
        break;
      }
    }
    return text.toString();
  }

  /** Libraries quote the addresses that they were given, with login and options. */
  private static String withoutSecrets(String message) {
    return message
        .replaceAll("((?:jdbc:|://)[^\\s?;]*)[?;][\\w.-]+=\\S*", "$1")
        .replaceAll("(://[^\\s:/@]*):\\S*@", "$1:***@");
  }

  /** A mere "access denied" may concern one table's folder, which must not stop the others. */
  private static boolean isRefusedKey(Throwable cause) {
    return cause.getClass().getName().startsWith("software.amazon.")
        && REFUSED_KEY.matcher(String.valueOf(cause.getMessage())).find();
  }

  private static boolean isOutage(Throwable cause) {
    return cause instanceof OutageException
        || cause instanceof IOException
        || cause instanceof UncheckedIOException
        || cause instanceof SQLException
        || cause instanceof StaleWriterException
        || cause instanceof CleanableFailure
        || cause instanceof CommitStateUnknownException
        // The echo of a table's own creation, and a file that another engine has just expired.
        || cause instanceof AlreadyExistsException
        || cause instanceof NotFoundException
        || cause instanceof BulkDeletionFailureException
        || cause instanceof RESTException
        || CLIENT_PACKAGES.stream().anyMatch(cause.getClass().getName()::startsWith);
  }

  private static List<Throwable> causes(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(MAX_CAUSES)
        .toList();
  }
}
