package io.icewake.writer.commit;

import java.util.Arrays;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;

/** Creates namespaces, as other threads and processes may be doing at the same moment. */
public final class Namespaces {
  private Namespaces() {}

  /** Tells whether any level was missing. */
  public static boolean create(Catalog catalog, Namespace wanted) {
    boolean missing = false;
    for (int depth = 1; depth <= wanted.length(); depth++) {
      Namespace namespace = Namespace.of(Arrays.copyOf(wanted.levels(), depth));
      if (catalog instanceof SupportsNamespaces spaces && !spaces.namespaceExists(namespace)) {
        missing = true;
        createAlone(spaces, namespace);
      }
    }
    return missing;
  }

  /**
   * The Hive Metastore deletes the folder that the loser of a race has made, with all that the
   * winner's tables have written there. So threads take turns.
   */
  private static synchronized void createAlone(SupportsNamespaces spaces, Namespace namespace) {
    try {
      if (!spaces.namespaceExists(namespace)) {
        spaces.createNamespace(namespace);
      }
    } catch (RuntimeException e) {
      // Each catalog reports a lost race in its own way.
      if (!spaces.namespaceExists(namespace)) {
        throw e;
      }
    }
  }
}
