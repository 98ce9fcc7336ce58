package io.icewake.testing;

import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.support.TypeBasedParameterResolver;

/**
 * The PostgreSQL server that all tests of a JVM share, each with databases of its own. A test that
 * restarts or configures a server starts its own.
 */
public final class SharedServer extends TypeBasedParameterResolver<PostgresServer> {
  @Override
  public PostgresServer resolveParameter(ParameterContext parameter, ExtensionContext context) {
    return of(context);
  }

  /** Starts it at the first call. It ends with the last test. */
  public static PostgresServer of(ExtensionContext context) {
    return context
        .getRoot()
        .getStore(ExtensionContext.Namespace.create(SharedServer.class))
        .getOrComputeIfAbsent("postgres", key -> PostgresServer.start(), PostgresServer.class);
  }
}
