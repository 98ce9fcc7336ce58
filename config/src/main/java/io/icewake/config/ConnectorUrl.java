package io.icewake.config;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The URL of a database that only its Debezium connector reads. Every part is decoded.
 *
 * @param hosts only MongoDB has more than one
 * @param path the database, or Oracle's service; empty if the URL names none
 * @param options without user and password; they may hold other secrets
 */
public record ConnectorUrl(
    Kind kind,
    List<Host> hosts,
    String path,
    Optional<String> user,
    Optional<Secret> password,
    Map<String, String> options)
    implements DatabaseUrl {

  /** What the scheme names. */
  public enum Kind {
    MONGODB("mongodb", DebeziumConnector.MONGODB),
    MONGODB_SRV("mongodb+srv", DebeziumConnector.MONGODB),
    SQLSERVER("sqlserver", DebeziumConnector.SQLSERVER),
    ORACLE("oracle", DebeziumConnector.ORACLE);

    private final String scheme;
    private final DebeziumConnector connector;

    Kind(String scheme, DebeziumConnector connector) {
      this.scheme = scheme;
      this.connector = connector;
    }

    DebeziumConnector connector() {
      return connector;
    }
  }

  /**
   * One server.
   *
   * @param instance a named instance of SQL Server
   * @param port empty if it is looked up: for a named instance, or in DNS for {@code mongodb+srv}
   */
  public record Host(String name, Optional<String> instance, OptionalInt port) {
    @Override
    public String toString() {
      return name
          + instance.map(named -> "\\" + named).orElse("")
          + (port.isPresent() ? ":" + port.getAsInt() : "");
    }
  }

  public ConnectorUrl {
    hosts = List.copyOf(hosts);
    options = Map.copyOf(options);
  }

  public DebeziumConnector connector() {
    return kind.connector;
  }

  @Override
  public String scheme() {
    return kind.scheme;
  }

  @Override
  public String address() {
    return hosts.stream().map(Host::toString).collect(joining(","));
  }

  @Override
  public String database() {
    return switch (connector()) {
      // In a URL, these only say where the user is defined.
      case MONGODB -> path.matches("admin|\\$external") ? "" : path;
      case SQLSERVER -> path;
      case ORACLE -> options.getOrDefault("pdb", options.getOrDefault("sid", path));
    };
  }

  /** The URL for people to read: without the password, or any option that names no database. */
  @Override
  public String toString() {
    String named =
        List.of("sid", "pdb").stream()
            .filter(name -> kind == Kind.ORACLE && options.containsKey(name))
            .map(name -> name + "=" + options.get(name))
            .collect(joining("&"));
    return UrlText.shown(this) + (named.isEmpty() ? "" : "?" + named);
  }
}
