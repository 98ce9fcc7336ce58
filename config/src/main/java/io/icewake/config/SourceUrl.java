package io.icewake.config;

import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Where the source database is. Every part is decoded.
 *
 * @param host a name or an address; an IPv6 address keeps its brackets
 * @param options the query, without user and password; it may hold other secrets
 */
public record SourceUrl(
    Kind kind,
    String host,
    int port,
    String database,
    Optional<String> user,
    Optional<Secret> password,
    Map<String, String> options)
    implements SourceLocation {

  /** The database product that the scheme names. */
  public enum Kind {
    POSTGRESQL,
    MYSQL,
    MARIADB
  }

  public SourceUrl {
    options = Map.copyOf(options);
  }

  /**
   * Reads {@code scheme://user:password@host:port/database?option=value}, or its JDBC spelling.
   *
   * @throws InvalidValueException naming the cause and the fix, and no part of the text
   */
  public static SourceUrl parse(String text) {
    return new SourceUrlParser(UnaryOperator.identity()).parse(text);
  }

  /** The URL for people to read: without the password and the options. */
  @Override
  public String toString() {
    String login =
        user.map(name -> name + (password.isPresent() ? ":" + Secret.MASK : "") + "@").orElse("");
    return Choices.spelling(kind) + "://" + login + host + ":" + port + "/" + database;
  }
}
