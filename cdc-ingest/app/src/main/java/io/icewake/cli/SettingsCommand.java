package io.icewake.cli;

import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;

/** A command that works on a settings file, and returns an {@link ExitCode}. */
abstract class SettingsCommand implements Callable<Integer> {
  @Mixin final ConfigOption config = new ConfigOption();
}
