package io.icewake.config;

import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Where a PostgreSQL, MySQL or MariaDB database is. Every part is decoded.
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
    implements SourceLocation, DatabaseUrl {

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

  @Override
  public Optional<DatabaseUrl> databaseUrl() {
    return Optional.of(this);
  }

  @Override
  public String scheme() {
    return Choices.spelling(kind);
  }

  @Override
  public String address() {
    return host + ":" + port;
  }

  @Override
  public String path() {
    return database;
  }

  /** The URL for people to read: without the password and the options. */
  @Override
  public String toString() {
    return UrlText.shown(this);
  }
}
