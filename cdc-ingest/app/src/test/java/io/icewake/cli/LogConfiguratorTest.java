package io.icewake.cli;

import static io.icewake.failure.StandardErrorCode.TABLE_DROPPED;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.LoggingEvent;
import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.failure.Problem;
import io.icewake.text.Json;
import org.junit.jupiter.api.Test;

class LogConfiguratorTest {
  private static final Problem GONE = new Problem(TABLE_DROPPED, "It is gone.", "Exclude it.");

  @Test
  void aJsonLineHasTheCodeOfTheProblemThatItReports() {
    JsonNode line = Json.read(line(LogFormat.JSON, GONE), JsonNode.class, "the line");

    assertThat(line.get("code").asText()).isEqualTo("TABLE_DROPPED");
    assertThat(line.get("message").asText()).isEqualTo("orders: It is gone. Exclude it.");
  }

  @Test
  void anyOtherJsonLineHasNoCode() {
    assertThat(Json.read(line(LogFormat.JSON, "slow"), JsonNode.class, "the line").fieldNames())
        .toIterable()
        .containsExactly("time", "level", "message");
  }

  @Test
  void aTextLineHasOnlyTheCauseAndTheFix() {
    assertThat(line(LogFormat.TEXT, GONE).strip())
        .endsWith("WARN  orders: It is gone. Exclude it.");
  }

  private static String line(LogFormat format, Object detail) {
    LoggerContext context = new LoggerContext();
    LogConfigurator.Line layout = new LogConfigurator.Line(format);
    layout.setContext(context);
    Object[] arguments = {"orders", detail};
    return layout.doLayout(
        new LoggingEvent(
            "", context.getLogger("io.icewake"), Level.WARN, "{}: {}", null, arguments));
  }
}
