package io.icewake.writer.commit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.junit.jupiter.api.Test;

class NamespacesTest {
  @Test
  void noThreadLosesARaceToCreateANamespace() throws IOException {
    AtomicInteger attempts = new AtomicInteger();
    try (InMemoryCatalog catalog =
        new InMemoryCatalog() {
          @Override
          public void createNamespace(Namespace namespace, Map<String, String> properties) {
            attempts.incrementAndGet();
            LockSupport.parkNanos(200_000_000);
            super.createNamespace(namespace, properties);
          }
        }) {
      catalog.initialize("test", Map.of());
      Runnable creation = () -> Namespaces.create(catalog, Namespace.of("public"));
      Stream.generate(() -> CompletableFuture.runAsync(creation, task -> new Thread(task).start()))
          .limit(4)
          .toList()
          .forEach(CompletableFuture::join);
    }

    assertThat(attempts).hasValue(1);
  }
}
