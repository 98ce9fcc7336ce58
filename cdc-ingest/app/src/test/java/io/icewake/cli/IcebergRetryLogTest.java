package io.icewake.cli;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.util.LogbackMDCAdapter;
import ch.qos.logback.core.read.ListAppender;
import java.io.IOException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.util.Tasks;
import org.junit.jupiter.api.Test;

class IcebergRetryLogTest {
  @Test
  void aRetryAfterAFailureIsShownWithoutItsTextAndOneAfterAConflictIsNot() {
    LoggerContext context = new LoggerContext();
    context.setMDCAdapter(new LogbackMDCAdapter());
    ListAppender<ILoggingEvent> lines = new ListAppender<>();
    lines.start();
    context.getLogger("ROOT").addAppender(lines);
    IcebergRetryLog.show(context);

    context.getLogger(Tasks.class).warn("Retrying: s3cret", new IOException("s3cret"));
    context.getLogger(Tasks.class).warn("Retrying", new CommitFailedException("stale"));

    assertThat(lines.list).hasSize(1);
    assertThat(lines.list.get(0).getFormattedMessage())
        .contains("failed; the next", "IOException")
        .doesNotContain("s3cret");
  }
}
