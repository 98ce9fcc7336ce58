package io.icewake.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Short ways to read settings in tests. */
final class Samples {
  static final Path FOLDER = Path.of("/etc/icewake");
  static final long HEAP = 8L << 30;

  /** Two lines, so that what a test appends starts on line 3. */
  static final String MINIMAL =
      "source: {url: 'postgresql://cdc@db/shop'}\ntarget: {warehouse: lake}\n";

  private Samples() {}

  static String withUrl(String url) {
    return "source:\n  url: " + url + "\ntarget: {warehouse: lake}\n";
  }

  static String withWarehouse(String warehouse) {
    return "source: {url: 'postgresql://db/shop'}\ntarget:\n  warehouse: " + warehouse + "\n";
  }

  static Settings parse(String text) {
    return parse(text, Map.of("HOME", "/home/me"));
  }

  static Settings parse(String text, Map<String, String> environment) {
    return SettingsFile.parse(text, FOLDER, environment, HEAP);
  }

  static List<String> faults(String text) {
    return errors(text).stream().map(SettingsError::message).toList();
  }

  static List<SettingsError> errors(String text) {
    SettingsException refused = catchThrowableOfType(SettingsException.class, () -> parse(text));
    assertThat(refused).as("the refusal").hasNoCause();
    return refused.errors();
  }
}
