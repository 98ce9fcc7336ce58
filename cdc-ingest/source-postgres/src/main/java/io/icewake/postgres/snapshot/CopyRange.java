package io.icewake.postgres.snapshot;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The rows of some relations from one key or page up to another. It holds no SQL, since it is
 * stored.
 *
 * @param files the {@code relfilenode} of each relation, by its OID
 * @param key the number of the key's column, or 0 for a range of pages
 * @param keyVersion the transaction that last altered that column
 * @param from null for no bound, as is {@code until}
 * @param last whether the relations had no row beyond it when it was planned. Any that they have
 *     got since is in the WAL, so a copy need not keep up with a table's growth.
 */
@JsonFormat(shape = JsonFormat.Shape.ARRAY)
@JsonPropertyOrder({"files", "key", "keyVersion", "from", "until", "last"})
record CopyRange(
    Map<Long, Long> files,
    int key,
    long keyVersion,
    @Nullable Long from,
    @Nullable Long until,
    boolean last) {

  boolean byKey() {
    return key != 0;
  }

  CopyRange startingAt(long start) {
    return new CopyRange(files, key, keyVersion, start, until, last);
  }
}
