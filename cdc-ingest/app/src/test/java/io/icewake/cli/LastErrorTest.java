package io.icewake.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class LastErrorTest {
  @Test
  void theErrorThatEndsACommandHasNoCredentialOfTheCatalog(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("icewake.yaml");
    Files.writeString(
        file,
        """
        source: {url: 'postgresql://cdc@localhost/shop'}
        target: {warehouse: ., catalog: {type: hadoop, token: open sesame}}
        """);
    StringWriter err = new StringWriter();
    CommandLine commands = Main.commands().setErr(new PrintWriter(err));
    CommandLine.ParseResult parsed = commands.parseArgs("status", "--config", file.toString());
    CommandLine status = commands.getSubcommands().get("status");
    status.getMixins().values().stream()
        .filter(ConfigOption.class::isInstance)
        .map(ConfigOption.class::cast)
        .forEach(ConfigOption::read);
    CommandLine.IExecutionExceptionHandler handler = commands.getExecutionExceptionHandler();

    assertThat(
            handler.handleExecutionException(
                new NotAuthorizedException("Refused open sesame"), status, parsed))
        .isEqualTo(ExitCode.SETUP);
    assertThat(
            handler.handleExecutionException(
                new IllegalStateException("Odd open sesame"), status, parsed))
        .isEqualTo(ExitCode.BUG);
    assertThat(err.toString()).contains("Refused ***", "Odd ***").doesNotContain("sesame");
  }
}
