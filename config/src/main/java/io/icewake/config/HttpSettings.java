package io.icewake.config;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;

/**
 * The {@code http} section.
 *
 * @param listen unresolved, or empty for no server; port 0 asks for any free port
 * @param token always present if the address is not a loopback one
 * @param hosts further names by which clients reach the server, in lower case
 */
public record HttpSettings(
    Optional<InetSocketAddress> listen, Optional<Secret> token, List<String> hosts) {
  public HttpSettings {
    hosts = List.copyOf(hosts);
  }
}
