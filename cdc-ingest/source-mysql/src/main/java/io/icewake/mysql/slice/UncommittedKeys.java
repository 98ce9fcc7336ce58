package io.icewake.mysql.slice;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds out from the rows alone that no logged transaction is still hidden in a slice.
 *
 * <p>Such a transaction has made all its changes and holds their rows' locks, so a READ UNCOMMITTED
 * query shows them, and nothing else can change them until it is visible. A primary key is thus
 * clear once that query and an ordinary one have given it the same row, or once either has given it
 * two different rows. Rows under constant writes clear soon; one that an open transaction has
 * changed stays in doubt.
 */
final class UncommittedKeys {
  /** For each key in doubt, what the first two queries gave; null before those. */
  private @Nullable Map<List<Object>, Versions> doubted;

  private record Versions(@Nullable Long uncommitted, @Nullable Long committed) {}

  /**
   * Takes the hashes of the slice's rows by key, from one more pair of queries.
   *
   * @return whether every key is clear
   */
  boolean clear(Map<List<Object>, Long> uncommitted, Map<List<Object>, Long> committed) {
    if (doubted == null) {
      Set<List<Object>> keys = new HashSet<>(uncommitted.keySet());
      keys.addAll(committed.keySet());
      doubted = new HashMap<>();
      for (List<Object> key : keys) {
        if (!Objects.equals(uncommitted.get(key), committed.get(key))) {
          doubted.put(key, new Versions(uncommitted.get(key), committed.get(key)));
        }
      }
    }
    doubted
        .entrySet()
        .removeIf(
            first ->
                !first
                    .getValue()
                    .equals(
                        new Versions(
                            uncommitted.get(first.getKey()), committed.get(first.getKey()))));
    return doubted.isEmpty();
  }
}
