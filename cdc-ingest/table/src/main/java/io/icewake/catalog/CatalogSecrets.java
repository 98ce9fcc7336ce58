package io.icewake.catalog;

import static java.util.Comparator.comparingInt;

import io.icewake.config.TargetSettings;
import io.icewake.failure.Failures;
import io.icewake.failure.Problem;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Tells a catalog's properties that may be shown from those that may not. */
public final class CatalogSecrets {
  /** A list of what is harmless, since a catalog's plug-in may call its secret anything. */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "type|catalog-impl|io-impl|uri|warehouse|prefix|scope|audience|resource|ref|clients"
              + "|oauth2-server-uri|rest\\.auth\\.(type|basic\\.username)|rest\\.signing-(name|region)"
              + "|jdbc\\.(user|sslmode|schema-version)|glue\\.id|header\\.X-Iceberg-Access-Delegation"
              + "|[\\w.-]+\\.(region|endpoint|project-id|arn)");

  private static final Pattern SECRET_NAME =
      Pattern.compile("(?i).*(password|secret|token|credential|authorization|key|sig).*");

  private CatalogSecrets() {}

  public static boolean mayBeShown(String key, String value) {
    return HARMLESS.matcher(key).matches() || value.matches("(?i)true|false");
  }

  /** An address with no password, and with none of the options that could hold one. */
  public static String address(String uri) {
    String[] parts = uri.replaceFirst("(://[^/:@?]*):[^?]*@", "$1@").split("[?;]", 2);
    String options =
        parts.length == 1
            ? ""
            : Stream.of(parts[1].split("&"))
                .filter(option -> option.matches("(user|ssl|sslmode|currentSchema)=[^;]*"))
                .collect(Collectors.joining("&"));
    return options.isEmpty() ? parts[0] : parts[0] + "?" + options;
  }

  /** A failure's description, without the credentials that a client may have quoted in it. */
  public static String describe(Throwable failure, TargetSettings target) {
    return Failures.describe(failure, message -> mask(message, target));
  }

  /** The same with its code, and with its fix apart from its cause. */
  public static Problem problem(Throwable failure, TargetSettings target) {
    return Failures.problem(failure, message -> mask(message, target));
  }

  /** A message without the credentials that a catalog or its client may have quoted in it. */
  public static String mask(String message, TargetSettings target) {
    // The longest goes first, since one secret may be a part of another.
    Map<String, String> replacements =
        new TreeMap<>(comparingInt(String::length).reversed().thenComparing(String::compareTo));
    for (Map.Entry<String, String> property : target.catalog().entrySet()) {
      String value = property.getValue();
      if (SECRET_NAME.matcher(property.getKey()).matches()
          && !mayBeShown(property.getKey(), value)) {
        replacements.put(value, "***");
        // The last part of `id:secret` or `Bearer token` may be quoted by itself.
        replacements.put(value.replaceFirst("^[^: ]*[: ]", ""), "***");
      } else if (value.contains("://")) {
        replacements.put(value, address(value));
      }
    }
    replacements.remove("");
    String masked = message;
    for (Map.Entry<String, String> replacement : replacements.entrySet()) {
      masked = masked.replace(replacement.getKey(), replacement.getValue());
    }
    return masked;
  }
}
