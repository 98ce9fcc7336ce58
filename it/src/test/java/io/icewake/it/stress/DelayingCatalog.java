package io.icewake.it.stress;

import io.icewake.writer.files.LocalFileIO;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.jdbc.JdbcCatalog;

/**
 * The embedded catalog and the local store, with a random delay before and after each call. The
 * delays make threads overtake each other.
 */
final class DelayingCatalog extends JdbcCatalog {
  private static final Set<String> DELAYED =
      Set.of("commit", "refresh", "newInputFile", "newOutputFile", "deleteFile", "listPrefix");

  private final Random random;
  private final Map<String, CompletableFuture<?>> hangs = new ConcurrentHashMap<>();

  DelayingCatalog(Path warehouse, Random random) {
    super(
        properties -> delayed(DelegateFileIO.class, new LocalFileIO(), random, () -> {}),
        null,
        true);
    this.random = random;
    initialize(
        "icewake",
        Map.of(
            "warehouse",
            "file:" + warehouse,
            "uri",
            "jdbc:sqlite:" + warehouse.resolve("catalog.db"),
            "clients",
            "1",
            "jdbc.busy_timeout",
            "30000"));
  }

  @Override
  protected TableOperations newTableOps(TableIdentifier table) {
    return delayed(
        TableOperations.class,
        super.newTableOps(table),
        random,
        () -> hangs.getOrDefault(table.name(), CompletableFuture.completedFuture(true)).join());
  }

  /** Makes a table's commits hang until the future completes. */
  void hang(String table, CompletableFuture<?> until) {
    hangs.put(table, until);
  }

  private static <T> T delayed(Class<T> type, T target, Random random, Runnable beforeCommit) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          delay(method.getName(), random);
          if (method.getName().equals("commit")) {
            beforeCommit.run();
          }
          try {
            return method.invoke(target, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          } finally {
            delay(method.getName(), random);
          }
        };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  /** Mostly under a millisecond, and now and then longer than the commit interval. */
  private static void delay(String method, Random random) {
    if (DELAYED.contains(method)) {
      LockSupport.parkNanos(random.nextInt(random.nextInt(200) == 0 ? 100_000_000 : 500_000));
    }
  }
}
