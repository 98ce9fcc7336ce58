package io.icewake.testing;

import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import java.nio.file.Path;
import java.util.Map;

/** Settings for tests that touch neither a source nor a warehouse. */
public final class SampleSettings {
  private SampleSettings() {}

  /**
   * Parses a file with the two required settings.
   *
   * @param source more entries of the source section, each after a comma
   */
  public static Settings of(String source, String rest) {
    String text =
        "source: {url: 'postgresql://db/shop'%s}\ntarget: {warehouse: w}\n%s"
            .formatted(source, rest);
    return SettingsFile.parse(text, Path.of("/"), Map.of(), 1L << 32);
  }
}
