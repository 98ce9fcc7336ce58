package io.icewake.sink;

import com.dynatrace.hash4j.hashing.Hashing;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.TableRules;
import io.icewake.sink.TopicSchemaHistory.Version;
import io.icewake.text.Json;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Judges the step from one list of columns to the next. Records name their columns and no more, and
 * a schema change sends no row again. So a step that may have changed the older rows stops the
 * table until the settings say what happened. They name the step by a digest, so that an answer
 * that stays in them settles no later one.
 */
record ColumnChangeGuard(TableRules rules, SinkSettings settings) {
  /**
   * Returns the later version with the renames that the settings give it.
   *
   * @param earlier the versions before the later one, of which there is at least one
   * @throws BlockedRecordException if the older rows may be wrong
   */
  Version resolve(List<Version> earlier, Version later) {
    Version before = earlier.get(earlier.size() - 1);
    String id = id(earlier, later);
    Map<String, String> renames = new TreeMap<>(later.renamed());
    renames.putAll(settings.renamed(id));
    renames.forEach(
        (from, to) -> {
          if (!before.columns().contains(from) || !later.columns().contains(to)) {
            String wrong = "%s%s renames %s to %s".formatted(SinkOptions.RENAMED, id, from, to);
            throw new SetupException(
                StandardErrorCode.SETTING_UNUSABLE,
                "%s, but the columns of %s went from %s to %s."
                    .formatted(wrong, rules.name(), before.columns(), later.columns()),
                "Correct it.");
          }
        });
    Version settled = later.withRenamed(renames);
    List<String> doubts = doubts(earlier, settled);
    if (!doubts.isEmpty() && !settings.isResent(id)) {
      throw new BlockedRecordException(
          Suspension.Kind.SUSPENDED, advice(id, doubts, before, settled));
    }
    return settled;
  }

  /**
   * Refuses a second snapshot of a table from whose log nothing has come. Debezium starts an
   * interrupted first snapshot again from a later position, and never sends the deletes in between.
   */
  void requireSameSnapshot(SourceOffset first, SourceOffset now) {
    if (first.compareTo(now) == 0) {
      return;
    }
    List<SourceOffset> both = Stream.of(first, now).sorted().toList();
    String id = id(both.stream().map(at -> at.major() + "/" + at.minor()).toList());
    if (!settings.isResent(id)) {
      throw new BlockedRecordException(
          Suspension.Kind.SUSPENDED,
          new Problem(
              SinkErrorCode.SNAPSHOT_REPEATED,
              "Debezium has taken the first snapshot of %s twice, as it does when it is stopped during one, so rows that were deleted in between would stay."
                  .formatted(rules.name()),
              "%s If no row was deleted, or you asked for the second snapshot, set %s%s=true instead."
                  .formatted(TopicChecks.REBUILD, SinkOptions.RESENT, id)));
    }
  }

  private List<String> doubts(List<Version> earlier, Version later) {
    Version before = earlier.get(earlier.size() - 1);
    List<String> gone = gone(before, later);
    List<String> added = added(before, later);
    List<String> doubts = new ArrayList<>();
    if (!gone.isEmpty() && !added.isEmpty()) {
      doubts.add("%s went and %s came, which may be a rename".formatted(list(gone), list(added)));
    }
    List<String> moved = moved(before, later);
    if (!moved.isEmpty()) {
      doubts.add(list(moved) + " changed place, as when columns swap names");
    }
    List<String> inserted = inserted(before, later);
    if (!inserted.isEmpty()) {
      doubts.add(list(inserted) + " came before an older column, and may be that one renamed");
    }
    // A history's older events are right as they are: the source had no such column then.
    for (String name : rules.mode() == TableMode.HISTORY ? List.<String>of() : added) {
      if (later.filled().contains(name)) {
        doubts.add(name + " is new, and may have a default");
      } else if (!later.renamed().containsKey(name)
          && earlier.stream().anyMatch(version -> version.columns().contains(name))) {
        doubts.add(name + " is back after records without it");
      }
    }
    return doubts;
  }

  private Problem advice(String id, List<String> doubts, Version before, Version later) {
    List<String> gone = gone(before, later);
    List<String> added = added(before, later);
    Map<String, String> example = new TreeMap<>(later.renamed());
    for (int i = 0; i < Math.min(gone.size(), added.size()); i++) {
      example.put(gone.get(i), added.get(i));
    }
    String otherwise = "Have";
    if (!example.isEmpty()
        || !moved(before, later).isEmpty()
        || !inserted(before, later).isEmpty()) {
      String first = "First give any new name of an excluded or hashed column the same rule. ";
      String names = Json.write(example.isEmpty() ? Map.of("old", "new") : example);
      otherwise =
          "%sIf columns were renamed, give each old name its new one, as in %s%s=%s. Otherwise have"
              .formatted(rules.hiding().isEmpty() ? "" : first, SinkOptions.RENAMED, id, names);
    }
    return new Problem(
        SinkErrorCode.COLUMN_CHANGE_AMBIGUOUS,
        "The columns of %s have changed in a way that may leave older rows wrong: %s."
            .formatted(rules.name(), String.join("; ", doubts)),
        "%s Debezium take a blocking snapshot of the table, unless you know that the older rows are right, and then set %s%s=true."
            .formatted(otherwise, SinkOptions.RESENT, id));
  }

  /** The columns of the earlier version that the later one has too, under its names. */
  private static List<String> stayed(Version before, Version later) {
    return before.columns().stream().map(later::nameOf).filter(Objects::nonNull).toList();
  }

  private List<String> moved(Version before, Version later) {
    List<String> then = stayed(before, later);
    List<String> now = later.columns().stream().filter(then::contains).toList();
    return IntStream.range(0, before.inferred() ? 0 : now.size())
        .filter(index -> !now.get(index).equals(then.get(index)))
        .mapToObj(now::get)
        .filter(this::isMirrored)
        .toList();
  }

  /** A column that is renamed, and whose name a new last one takes, looks just like these. */
  private List<String> inserted(Version before, Version later) {
    if (before.inferred() || (rules.mode() == TableMode.HISTORY && rules.hiding().isEmpty())) {
      return List.of();
    }
    int lastOld = stayed(before, later).stream().mapToInt(later.columns()::indexOf).max().orElse(0);
    return added(before, later).stream()
        .filter(name -> later.columns().indexOf(name) < lastOld)
        .toList();
  }

  private static List<String> gone(Version before, Version later) {
    return before.columns().stream().filter(name -> later.nameOf(name) == null).toList();
  }

  private List<String> added(Version before, Version later) {
    List<String> added = new ArrayList<>(later.columns());
    before.columns().forEach(name -> added.remove(later.nameOf(name)));
    return added.stream().filter(this::isMirrored).toList();
  }

  private boolean isMirrored(String column) {
    return !ColumnApprovals.isExcluded(rules, column);
  }

  /** The same step can come twice, as when a column is added, dropped and added again. */
  private String id(List<Version> earlier, Version later) {
    long times = earlier.stream().filter(each -> each.columns().equals(later.columns())).count();
    List<String> before = earlier.get(earlier.size() - 1).columns();
    return id(List.of(before, later.columns(), times));
  }

  private String id(List<?> step) {
    String text = Json.write(List.of(rules.name().toString(), step));
    return "%08x".formatted(Hashing.xxh3_64().hashCharsToInt(text));
  }

  private static String list(List<String> names) {
    return String.join(", ", names);
  }
}
