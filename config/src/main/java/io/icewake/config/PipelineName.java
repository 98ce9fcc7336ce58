package io.icewake.config;

import java.nio.charset.StandardCharsets;
import java.text.Normalizer;
import java.util.HexFormat;
import java.util.Locale;

/** The pipeline's name, and the names in PostgreSQL that come from it. */
final class PipelineName {
  static final String PREFIX = "icewake_";

  private static final int MAX_IDENTIFIER_BYTES = 63;
  private static final int MAX_LENGTH = MAX_IDENTIFIER_BYTES - PREFIX.length();

  private PipelineName() {}

  /**
   * A name that fits a slot. Slots belong to the whole server, so where letters are lost, a hash
   * keeps the names of two pipelines apart. Running pipelines depend on this rule: it must never
   * change.
   */
  static String of(String text) {
    String name = text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "_");
    if (name.length() <= MAX_LENGTH && text.matches("\\p{ASCII}*")) {
      return name;
    }
    String suffix = "_" + HexFormat.of().toHexDigits(text.hashCode());
    return name.substring(0, Math.min(name.length(), MAX_LENGTH - suffix.length())) + suffix;
  }

  /** The default name: the database's, or {@code mongodb} for a whole deployment. */
  static String of(DatabaseUrl url) {
    return of(url.database().isEmpty() ? "mongodb" : url.database());
  }

  static String parse(String text) {
    // The name is printed and stored, so a URL that strayed here must not become one.
    if (!text.matches("[^:@=\\p{Cc}]+")) {
      throw new InvalidValueException("is not a name.", "Leave out : @ = and control characters.");
    }
    return of(Normalizer.normalize(text, Normalizer.Form.NFC));
  }

  static String slot(String text) {
    if (text.length() > MAX_IDENTIFIER_BYTES || !text.matches("[a-z0-9_]+")) {
      throw new InvalidValueException(
          "is not a slot's name.", "Use up to 63 lower-case letters, digits and _.");
    }
    return text;
  }

  static String publication(String text) {
    if (text.getBytes(StandardCharsets.UTF_8).length > MAX_IDENTIFIER_BYTES
        || !text.matches("\\P{Cc}+")) {
      throw new InvalidValueException(
          "is not a publication's name.", "Use up to 63 bytes, with no control characters.");
    }
    return text;
  }
}
