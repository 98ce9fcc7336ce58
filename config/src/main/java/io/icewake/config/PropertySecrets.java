package io.icewake.config;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Finds the secrets in a connector's properties: whole values, and passwords in addresses. */
final class PropertySecrets {
  private static final Pattern SECRET_KEY =
      Pattern.compile("(?i)password|secret|token|credential|jaas|([._]|client)key$");
  private static final List<Pattern> EMBEDDED =
      List.of(
          Pattern.compile("://[^:/@]*:(.+)@"),
          Pattern.compile("^jdbc:[\\w:]+[^/@:]+/([^/].*)@"),
          Pattern.compile("(?i)(?:password|pwd|secret|token)[=:]([^&;,]+)"));

  private PropertySecrets() {}

  static String mask(String message, Map<String, String> properties) {
    List<String> secrets = new ArrayList<>();
    properties.forEach(
        (key, value) -> {
          if (SECRET_KEY.matcher(key).find()) {
            secrets.add(value);
          }
          for (Pattern pattern : EMBEDDED) {
            pattern.matcher(value).results().forEach(found -> secrets.add(found.group(1)));
          }
        });
    secrets.removeIf(String::isBlank);
    // The longest goes first, since one secret may be a part of another.
    secrets.sort(Comparator.comparingInt(String::length).reversed());
    String masked = message;
    for (String secret : secrets) {
      masked = masked.replace(secret, Secret.MASK);
    }
    return masked;
  }
}
