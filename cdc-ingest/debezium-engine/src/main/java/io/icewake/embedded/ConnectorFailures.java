package io.icewake.embedded;

import io.icewake.failure.LogGapException;
import io.icewake.failure.OutageException;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Decides whose fault a connector's failure is. Debezium's exceptions have no codes, and their
 * classes are the plug-in's own, so most are told by their text. The result wraps no exception,
 * whose message might hold a secret.
 */
public record ConnectorFailures(UnaryOperator<String> mask) implements FailureClassifier {
  private static final int MAX_CAUSES = 16;
  private static final int MAX_LENGTH = 600;

  private static final Pattern GAP =
      Pattern.compile(
          "(?i)no longer available on the server|ChangeStreamHistoryLost|ChangeStreamFatalError"
              + "|resume token was not found|history topic is missing|has purged binary logs"
              + "|log files? contains? offset SCN|can no longer get changes from");
  private static final Pattern REFUSAL =
      Pattern.compile(
          "(?i)authenticat|not authorized|Unauthorized|access denied|permission denied");
  private static final Pattern UNREACHABLE =
      Pattern.compile(
          "(?i)refused|timed out|communications link|starting up|shutting down|is active for PID"
              + "|connection to the host .* failed|connection reset"
              + "|Mongo(Socket|Timeout|NotPrimary|NodeIsRecovering)");

  /** The rest of this message, and its cause, may quote the value. */
  private static final Pattern CONVERSION =
      Pattern.compile("Failed to properly convert \\w+ value for '([^']*)'");

  /** Any cause of this may quote a value too. */
  private static final String PROCESSING = "Error while processing event";

  @Override
  public RuntimeException classify(Throwable failure, boolean running) {
    List<Throwable> causes =
        Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
            .limit(MAX_CAUSES)
            .filter(cause -> !(cause instanceof InvocationTargetException))
            .toList();
    String all = causes.toString();
    if (GAP.matcher(all).find()) {
      return new LogGapException(
          StandardErrorCode.SOURCE_LOG_GAP,
          "The source no longer has its log from the mirror's checkpoint on.",
          "Run `icewake resync --all`.");
    }
    Matcher conversion = CONVERSION.matcher(all);
    if (conversion.find()) {
      return new ConnectorSetupException(
          ConnectorErrorCode.CONNECTOR_CONVERSION_FAILED,
          "The connector cannot convert a value of %s.".formatted(shown(conversion.group(1))),
          "Choose a handling mode for its type that can, such as decimal.handling.mode: string or time.precision.mode: isostring, or have the connector exclude the column.");
    }
    if (causes.stream().anyMatch(cause -> cause instanceof OutOfMemoryError)) {
      return new SetupException(
          StandardErrorCode.OUT_OF_MEMORY,
          "Memory ran out in the connector.",
          "Raise ICEWAKE_HEAP, or lower source.debezium.max.batch.size.");
    }
    boolean unlinked = causes.stream().anyMatch(cause -> cause instanceof LinkageError);
    String text =
        all.contains(PROCESSING) && !unlinked
            ? "it could not process a change (%s), and ICEWAKE_LIBRARY_LOG=error would show more"
                .formatted(causes.get(causes.size() - 1).getClass().getSimpleName())
            : describe(causes);
    if (unlinked) {
      return new SetupException(
          ConnectorErrorCode.PLUGIN_UNUSABLE,
          "The plug-in lacks a class, or has one that does not fit: %s.".formatted(text),
          "Unpack its whole archive into source.plugin, and add the JDBC driver if it comes without.");
    }
    boolean temporary =
        running
            || UNREACHABLE.matcher(all).find()
            || causes.stream().anyMatch(ConnectorFailures::isOutage);
    return temporary && !REFUSAL.matcher(all).find()
        ? new OutageException(
            StandardErrorCode.SOURCE_UNAVAILABLE, "The connector failed: " + text + ".", "")
        : new ConnectorSetupException(
            ConnectorErrorCode.CONNECTOR_FAILED,
            "The connector failed: %s.".formatted(text),
            "Check source.debezium, and the privileges at the source.");
  }

  /** For what the connector says of its settings. */
  public RuntimeException classifyValidation(List<String> faults) {
    String all = String.join(" ", faults);
    if (UNREACHABLE.matcher(all).find() && !REFUSAL.matcher(all).find()) {
      return new OutageException(
          StandardErrorCode.SOURCE_UNAVAILABLE,
          "The connector cannot reach the source: " + shown(all) + ".",
          "");
    }
    return SetupException.of(
        faults.stream()
            .map(fault -> "The connector refuses " + shown(fault) + ".")
            .map(cause -> new Problem(ConnectorErrorCode.CONNECTOR_SETTING_REFUSED, cause, ""))
            .toList());
  }

  /** The innermost cause says most; the outermost ones only say that the task stops. */
  private String describe(List<Throwable> causes) {
    for (int i = causes.size() - 1; i >= 0; i--) {
      String message = causes.get(i).getMessage();
      if (message != null) {
        return shown(message);
      }
    }
    return causes.get(0).getClass().getName();
  }

  private String shown(String message) {
    String text = mask.apply(message).strip().replaceAll("\\s+", " ").replaceFirst("\\.$", "");
    return text.length() > MAX_LENGTH ? text.substring(0, MAX_LENGTH) + " .." : text;
  }

  private static boolean isOutage(Throwable cause) {
    return cause instanceof IOException
        || (cause instanceof SQLException sql
            && String.valueOf(sql.getSQLState()).matches("08.*|53.*|57P.*|55006"));
  }
}
