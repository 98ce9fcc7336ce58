package io.icewake.postgres;

import io.icewake.testing.SharedServer;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.support.TypeBasedParameterResolver;

/**
 * Gives a test a {@link Follower} with the empty table {@code t}, and clears it away afterwards.
 */
final class Followers extends TypeBasedParameterResolver<Follower> {
  @Override
  public Follower resolveParameter(ParameterContext parameter, ExtensionContext context) {
    Follower follower = new Follower(SharedServer.of(context));
    follower.asOwner("create table t (id int primary key, v text)");
    AutoCloseable cleanUp =
        () -> {
          follower.close();
          follower.database.drop();
        };
    context.getStore(ExtensionContext.Namespace.create(Followers.class)).put(follower, cleanUp);
    return follower;
  }

  @Override
  public ExtensionContextScope getTestInstantiationExtensionContextScope(ExtensionContext root) {
    return ExtensionContextScope.TEST_METHOD;
  }
}
