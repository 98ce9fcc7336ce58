package io.icewake.config;

import java.net.InetSocketAddress;
import java.util.Optional;

/**
 * The {@code http} section.
 *
 * @param listen unresolved, or empty for no server; port 0 asks for any free port
 * @param token always present if the address is not a loopback one
 */
public record HttpSettings(Optional<InetSocketAddress> listen, Optional<Secret> token) {}
