package io.icewake.failure;

import static io.icewake.failure.StandardErrorCode.CATALOG_ACCESS_DENIED;
import static io.icewake.failure.StandardErrorCode.CATALOG_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.COMMIT_CONFLICT;
import static io.icewake.failure.StandardErrorCode.INTERNAL_ERROR;
import static io.icewake.failure.StandardErrorCode.OUT_OF_MEMORY;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.STORE_ACCESS_DENIED;
import static io.icewake.failure.StandardErrorCode.STORE_UNAVAILABLE;

import io.icewake.config.SettingsException;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableStateException;
import io.icewake.writer.WriterError;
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
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.RESTException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.BulkDeletionFailureException;
import org.jspecify.annotations.Nullable;

/** Decides, in one place, whose fault an exception is, and which {@link Problem} it reports. */
public final class Failures {
  private static final int MAX_CAUSES = 16;

  // Clients that are optional on the class path, whose exceptions wrap no IOException.
  private static final Pattern CATALOG_CLIENT =
      Pattern.compile(
          "org\\.apache\\.(thrift|iceberg\\.(hive|jdbc))\\.|software\\.amazon\\.awssdk\\.services\\.glue\\.");
  private static final Pattern STORE_CLIENT =
      Pattern.compile(
          "(software\\.amazon|org\\.apache\\.(parquet|avro)|com\\.(google\\.cloud|azure))\\.");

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
      ErrorCode library = libraryCode(cause);
      if (cause instanceof SetupException
          || cause instanceof SettingsException
          || cause instanceof TableStateException
          || cause instanceof FeedException
          || library == CATALOG_ACCESS_DENIED) {
        return Kind.SETUP;
      }
      if (cause instanceof OutageException
          || cause instanceof StaleWriterException
          || library != null) {
        return Kind.OUTAGE;
      }
    }
    return Kind.BUG;
  }

  /** The failure as one problem, whose message is what {@link #describe} gives. */
  public static Problem problem(Throwable failure) {
    return problem(failure, UnaryOperator.identity());
  }

  /** The same, with a mask for secrets. The outermost cause that has a code gives it. */
  public static Problem problem(Throwable failure, UnaryOperator<String> mask) {
    String text = describe(failure, mask);
    for (Throwable cause : causes(failure)) {
      for (Problem own : ownProblems(cause)) {
        // A cause's message may follow the fix, which then stays in the text.
        String fix = withoutSecrets(mask.apply(own.fix()));
        int end = text.length() - fix.length() - 1;
        return !fix.isEmpty() && text.endsWith(" " + fix)
            ? new Problem(own.code(), text.substring(0, end), fix)
            : new Problem(own.code(), text, "");
      }
      ErrorCode library = libraryCode(cause);
      if (library != null) {
        boolean refused = causes(cause).stream().anyMatch(Failures::isRefusedKey);
        return new Problem(refused ? STORE_ACCESS_DENIED : library, text, "");
      }
    }
    return new Problem(
        failure instanceof OutOfMemoryError ? OUT_OF_MEMORY : INTERNAL_ERROR, text, "");
  }

  /** As {@link #problem}, but with each of the problems that were reported together. */
  public static List<Problem> problems(Throwable failure, UnaryOperator<String> mask) {
    return isComplete(failure) ? ownProblems(failure) : List.of(problem(failure, mask));
  }

  /** The messages of a failure and its causes, each said once. */
  public static String describe(Throwable failure) {
    return describe(failure, UnaryOperator.identity());
  }

  /** The same, with a mask that sees each library's message before anything is cut from it. */
  public static String describe(Throwable failure, UnaryOperator<String> mask) {
    if (isComplete(failure)) {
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
      if (cause instanceof ProblemException) {
        break;
      }
    }
    return text.toString();
  }

  /** Whether the message was written for the user, with no secret in it and nothing to add. */
  private static boolean isComplete(Throwable failure) {
    return failure instanceof SetupException || failure instanceof SettingsException;
  }

  /** The settings and the writer cannot see this package, and have codes of their own. */
  private static List<Problem> ownProblems(Throwable failure) {
    if (failure instanceof SettingsException settings) {
      return settings.errors().stream()
          .map(error -> new Problem(error.code().name(), error.cause(), error.fix()))
          .toList();
    }
    if (failure instanceof WriterError writer) {
      return List.of(new Problem(writer.code(), writer.description(), writer.fix()));
    }
    return failure instanceof ProblemException own ? own.problems() : List.of();
  }

  /** Null unless a library reports the failure of an outside service. */
  private static @Nullable ErrorCode libraryCode(Throwable cause) {
    String type = cause.getClass().getName();
    if (cause instanceof NotAuthorizedException || cause instanceof ForbiddenException) {
      return CATALOG_ACCESS_DENIED;
    }
    if (cause instanceof CommitFailedException
        || cause instanceof ValidationException
        // The echo of a table's own creation.
        || cause instanceof AlreadyExistsException) {
      return COMMIT_CONFLICT;
    }
    if (cause instanceof IOException
        || cause instanceof UncheckedIOException
        // A file that another engine has just expired.
        || cause instanceof NotFoundException
        || cause instanceof BulkDeletionFailureException) {
      return STORE_UNAVAILABLE;
    }
    if (cause instanceof CleanableFailure
        || cause instanceof CommitStateUnknownException
        || cause instanceof RESTException
        || CATALOG_CLIENT.matcher(type).lookingAt()) {
      return CATALOG_UNAVAILABLE;
    }
    if (STORE_CLIENT.matcher(type).lookingAt()) {
      return STORE_UNAVAILABLE;
    }
    return cause instanceof SQLException ? SOURCE_UNAVAILABLE : null;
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

  private static List<Throwable> causes(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(MAX_CAUSES)
        .toList();
  }
}
