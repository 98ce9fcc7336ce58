package io.icewake.replication;

import io.icewake.source.TableName;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Tells the pipeline's thread which tables have a task that goes through many of their stored rows.
 * Their events then wait on disk, so that no inbox fills up and holds the other tables back.
 */
public final class RewriteWatch {
  private final Set<TableName> rewriting = ConcurrentHashMap.newKeySet();

  boolean isRewriting(TableName table) {
    return rewriting.contains(table);
  }

  void during(TableName table, Runnable work) {
    rewriting.add(table);
    try {
      work.run();
    } finally {
      rewriting.remove(table);
    }
  }
}
