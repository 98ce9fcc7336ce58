package io.icewake.config;

import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * What {@code source.url} holds. In whatever form it was written, its parts make {@code
 * scheme://user:password@address/path?options}. Its {@code toString} holds no secret.
 */
public sealed interface DatabaseUrl permits SourceUrl, ConnectorUrl {
  /**
   * Reads the URL of any database.
   *
   * @throws InvalidValueException naming the cause and the fix, and no part of the text
   */
  static DatabaseUrl parse(String text) {
    return ConnectorUrlParser.parseAny(text, UnaryOperator.identity());
  }

  /** Whether an option's value may be a secret, or hold one. */
  static boolean isSecretOption(String name) {
    return name.matches(
        "(?i).*(pass|pwd|secret|token|credential).*|.*clientkey|authMechanismProperties");
  }

  String scheme();

  Optional<String> user();

  Optional<Secret> password();

  /** The host with its port, or several with commas. */
  String address();

  /** What follows the address, decoded and without its slash. */
  String path();

  Map<String, String> options();

  /** The database to mirror. It is empty if all of a MongoDB deployment's are. */
  String database();
}
