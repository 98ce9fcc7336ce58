package io.icewake.sink;

import io.icewake.config.ColumnRule;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ChangeEnvelope.Operation;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.text.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The lists of columns that a table's records have had, in the source's order of time. All shards
 * share it, and it is stored in the commit that changes the table's columns. Partitions are read at
 * different paces and each may skip a list, so only this tells a record from before a column was
 * added from one after it was dropped.
 *
 * @param treatments what the column policy has decided for the last version
 * @param hiding the rules that exclude or hash, and {@code digest} the digest of all rules, by
 *     which it decided
 * @param generated columns that a snapshot has had and the log has not
 * @param unpadded columns of the table whose values have always had their padding taken off
 */
record TopicSchemaHistory(
    List<Version> versions,
    Map<String, Treatment> treatments,
    Map<String, ColumnRule> hiding,
    String digest,
    List<String> generated,
    List<String> unpadded) {
  private static final int MOST_VERSIONS = 32;

  /**
   * One list of columns.
   *
   * @param first the position of some record that had it, before which the next version has none
   * @param filled the columns that are NOT NULL or may have a default
   * @param renamed this version's name for each column that the one before it called otherwise
   * @param streamed whether a record from the log has had it, and not only a snapshot's
   * @param inferred whether it stands for all that came before, of which only the table tells
   */
  record Version(
      SourceOffset first,
      List<String> columns,
      List<String> filled,
      Map<String, String> renamed,
      boolean streamed,
      boolean inferred) {
    static Version of(ChangeEnvelope envelope, List<String> columns, Set<String> filled) {
      return new Version(
          SourceOffset.inLogOrTime(envelope),
          columns,
          columns.stream().filter(filled::contains).toList(),
          Map.of(),
          envelope.operation() != Operation.READ,
          false);
    }

    Version withRenamed(Map<String, String> names) {
      return new Version(first, columns, filled, names, streamed, inferred);
    }

    Version asStreamed() {
      return new Version(first, columns, filled, renamed, true, inferred);
    }

    /** This version's name for a column of the one before it, or null if that was dropped. */
    @Nullable String nameOf(String earlier) {
      boolean stays = columns.contains(earlier) && !renamed.containsValue(earlier);
      return renamed.getOrDefault(earlier, stays ? earlier : null);
    }
  }

  static Optional<TopicSchemaHistory> parse(String note) {
    return note.isEmpty()
        ? Optional.empty()
        : Optional.of(Json.read(note, TopicSchemaHistory.class, "a table's icewake properties"));
  }

  String note() {
    return Json.write(this);
  }

  Version last() {
    return versions.get(versions.size() - 1);
  }

  /** The number of versions that begin no later than a position. */
  int countUpTo(SourceOffset position) {
    int count = versions.size();
    while (count > 0 && versions.get(count - 1).first().isLaterThan(position)) {
      count--;
    }
    return count;
  }

  /**
   * The known version that a record has, or -1. It can only be one next to the record's position.
   */
  int indexOf(Version seen) {
    int count = countUpTo(seen.first());
    boolean tied = count > 0 && !seen.first().isLaterThan(versions.get(count - 1).first());
    return IntStream.of(count - 1, count, tied ? count - 2 : -1)
        .filter(index -> index >= 0 && index < versions.size())
        .filter(index -> !versions.get(index).inferred())
        .filter(index -> versions.get(index).columns().equals(seen.columns()))
        .findFirst()
        .orElse(-1);
  }

  /** The last version's name for a column of an earlier one, or null if it was dropped since. */
  @Nullable String presentName(int index, String column) {
    String name = column;
    for (int next = index + 1; name != null && next < versions.size(); next++) {
      name = versions.get(next).nameOf(name);
    }
    return name;
  }

  Set<String> namesBefore(int index) {
    Set<String> names = new TreeSet<>();
    versions.subList(0, index).forEach(version -> names.addAll(version.columns()));
    return names;
  }

  TopicSchemaHistory withVersions(List<Version> others) {
    return new TopicSchemaHistory(others, treatments, hiding, digest, generated, unpadded);
  }

  /** The versions with one more at their end, less the oldest if there would be too many. */
  List<Version> versionsAnd(Version next) {
    List<Version> all = new ArrayList<>(versions);
    all.add(next);
    if (all.size() > MOST_VERSIONS) {
      all.remove(0);
      Version oldest = all.get(0);
      all.set(0, new Version(oldest.first(), oldest.columns(), List.of(), Map.of(), true, true));
    }
    return all;
  }
}
