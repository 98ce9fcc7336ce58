package io.icewake.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

class HelpTest {
  @Test
  void everyCommandShowsAnExampleOfItself() {
    Map<String, CommandLine> commands = new CommandLine(Main.class).getSubcommands();

    assertThat(commands)
        .isNotEmpty()
        .allSatisfy(
            (name, command) ->
                assertThat(command.getUsageMessage())
                    .containsPattern("(?s)Examples?:.*  icewake " + name));
  }
}
