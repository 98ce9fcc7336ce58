package io.icewake.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.LayoutBase;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;
import io.icewake.config.SourceSettings;
import io.icewake.failure.Problem;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Objects;
import java.util.logging.LogManager;
import org.slf4j.LoggerFactory;

/**
 * Sets up the log: one line for each event, on standard error. Libraries are silent, because every
 * failure of theirs that matters reaches icewake as an exception, and their own messages can hold
 * rows and credentials. {@code ICEWAKE_LOG} sets icewake's level and {@code ICEWAKE_LIBRARY_LOG}
 * theirs.
 */
public final class LogConfigurator extends ContextAwareBase implements Configurator {
  private static final String MASK = "icewake.mask";

  /** Keeps a connector's secrets out of the log, in which it may print its settings. */
  static void hideSecrets(SourceSettings source) {
    if (LoggerFactory.getILoggerFactory() instanceof LoggerContext context) {
      context.putObject(MASK, source);
    }
  }

  @Override
  public ExecutionStatus configure(LoggerContext context) {
    LayoutWrappingEncoder<ILoggingEvent> encoder = new LayoutWrappingEncoder<>();
    Line line = new Line(LogFormat.chosen());
    line.setContext(context);
    encoder.setLayout(line);
    encoder.setCharset(UTF_8);
    ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
    console.setContext(context);
    console.setTarget("System.err");
    console.setEncoder(encoder);
    console.start();
    Logger libraries = context.getLogger(Logger.ROOT_LOGGER_NAME);
    libraries.addAppender(console);
    libraries.setLevel(Level.toLevel(System.getenv("ICEWAKE_LIBRARY_LOG"), Level.OFF));
    Logger own = context.getLogger("io.icewake");
    own.setLevel(Level.toLevel(System.getenv("ICEWAKE_LOG"), Level.INFO));
    if (!libraries.isWarnEnabled()) {
      IcebergRetryLog.show(context);
      // Some drivers write to the JDK's own log.
      LogManager.getLogManager().reset();
    }
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }

  static final class Line extends LayoutBase<ILoggingEvent> {
    private final DateTimeFormatter time =
        DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT)
            .withZone(ZoneId.systemDefault());
    private final LogFormat format;
    private final String start = Terminal.isInteractive() ? Terminal.ERASE_LINE : "";

    Line(LogFormat format) {
      this.format = format;
    }

    @Override
    public String doLayout(ILoggingEvent event) {
      String cause =
          event.getThrowableProxy() == null ? "" : ": " + event.getThrowableProxy().getMessage();
      String message = event.getFormattedMessage() + cause;
      if (getContext().getObject(MASK) instanceof SourceSettings source) {
        message = source.mask(message);
      }
      if (format == LogFormat.JSON) {
        return LogFormat.json(event.getInstant(), event.getLevel().toString(), code(event), message)
            + System.lineSeparator();
      }
      return "%s%s %-5s %s%n"
          .formatted(
              start, time.format(event.getInstant()), event.getLevel(), Terminal.escape(message));
    }

    private static String code(ILoggingEvent event) {
      for (Object argument : Objects.requireNonNullElse(event.getArgumentArray(), new Object[0])) {
        if (argument instanceof Problem problem) {
          return problem.code();
        }
      }
      return "";
    }
  }
}
