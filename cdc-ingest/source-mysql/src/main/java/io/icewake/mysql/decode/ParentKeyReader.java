package io.icewake.mysql.decode;

import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.types.ChangedRow;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.RowImageReader;
import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder.ParentChange;
import io.icewake.source.RejectedValue;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads the values that one foreign key refers to in the parent's rows. */
final class ParentKeyReader {
  private final ForeignKeyGraph.Link link;
  private final int[] ordinals;
  private final RowImageReader images;

  /** Takes the names of all the parent's columns. */
  ParentKeyReader(ForeignKeyGraph.Link link, List<String> columns, MysqlCharsets charsets) {
    this.link = link;
    ordinals = link.key().parentColumns().stream().mapToInt(columns::indexOf).toArray();
    // As columns of a key, so that a zero date is not taken for a null.
    List<Integer> all = IntStream.range(0, ordinals.length).boxed().toList();
    images = new RowImageReader(ordinals, MysqlConverter.of(link.types(), all, charsets));
  }

  /** Adds the row's change, if the key acts on it. */
  void decode(ChangedRow row, List<ParentChange> changes) {
    ForeignKey key = link.key();
    boolean deleted = !row.hasAfter();
    if (link.types().isEmpty()) {
      // An update may stand for a delete here.
      add(changes, new ParentChange(key, true, null, null));
      add(changes, new ParentChange(key, false, null, null));
      return;
    }
    if (key.action(deleted) == ForeignKey.Action.NO_ACTION) {
      return;
    }
    for (int i = 0; i < ordinals.length; i++) {
      if (!row.schema().matches(ordinals[i], link.types().get(i))) {
        changes.add(new ParentChange(key, deleted, null, null));
        return;
      }
    }
    @Nullable Object[] before = images.before(row);
    @Nullable Object[] after = deleted ? null : images.after(row, before);
    if (Arrays.asList(before).contains(null) || Arrays.equals(before, after)) {
      return;
    }
    boolean exact = isExact(before) && (after == null || isExact(after));
    changes.add(new ParentChange(key, deleted, exact ? before : null, exact ? after : null));
  }

  private static void add(List<ParentChange> changes, ParentChange change) {
    if (change.key().action(change.deleted()) != ForeignKey.Action.NO_ACTION) {
      changes.add(change);
    }
  }

  private static boolean isExact(@Nullable Object[] values) {
    return Arrays.stream(values).noneMatch(RejectedValue.class::isInstance);
  }
}
