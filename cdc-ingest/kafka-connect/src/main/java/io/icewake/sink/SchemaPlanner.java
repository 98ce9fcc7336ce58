package io.icewake.sink;

import static java.util.Objects.requireNonNull;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ChangeEnvelope.Operation;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.rows.TableRules;
import io.icewake.sink.TopicSchemaHistory.Version;
import io.icewake.writer.Column;
import io.icewake.writer.ColumnRevision;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Finds a record's columns in the {@link TopicSchemaHistory}, and brings the table in line with it.
 */
final class SchemaPlanner {
  /** PostgreSQL's {@code char(n)}, and an array of it. */
  private static final Set<String> PADDED = Set.of("BPCHAR", "_BPCHAR");

  /** The table's column for one of a record's. */
  record Target(String name, Treatment treatment, boolean unpadded) {}

  /**
   * How to take the records of one schema, once the table is revised.
   *
   * @param targets by the record's names; a column with none is not written
   * @param until a record from this position on is of a later version, even with the same schema
   */
  record Plan(
      Map<String, Target> targets,
      @Nullable SourceOffset until,
      Set<String> drops,
      Map<String, String> renames,
      String note) {
    /** Columns that are all written, under the table's names. */
    TableShape inTable(TableShape written) {
      List<Column> columns = new ArrayList<>();
      for (Column column : written.columns()) {
        String name = requireNonNull(targets.get(column.name())).name();
        columns.add(new Column(column.id(), name, column.type()));
      }
      return new TableShape(columns, written.key());
    }
  }

  /** What the shards of a table with no history have stored of their rules. */
  private record StoredRules(String rules, List<String> hiddenColumns) {}

  private final ShardWriter shard;
  private final TableRules rules;
  private final ColumnApprovals approvals;
  private final UnmatchedRuleGuard matches;
  private final ColumnChangeGuard changes;

  SchemaPlanner(SinkServices services, TableRules rules, ShardWriter shard) {
    this.shard = shard;
    this.rules = rules;
    approvals = new ColumnApprovals(rules);
    matches = new UnmatchedRuleGuard(services, rules);
    changes = new ColumnChangeGuard(rules, services.settings());
  }

  /** Checks the settings against the table, if there is one, and gives an old one its history. */
  void open(Supplier<Table> table) {
    for (Optional<TableShape> shape = shard.tableShape();
        shape.isPresent();
        shape = shard.tableShape()) {
      Optional<TopicSchemaHistory> history = TopicSchemaHistory.parse(shard.columnNote());
      if (history.isPresent()) {
        approvals.requireSameRules(history.get(), shape.get());
        matches.add(knownNames(history.get()));
        return;
      }
      TopicSchemaHistory inferred = inferHistory(table.get(), shape.get());
      shard.revise(new ColumnRevision(Set.of(), Map.of(), shape.get(), inferred.note()), "");
    }
  }

  /**
   * Works from the table as the writer last refreshed it, and changes nothing.
   *
   * @param followsOthers whether the record's partition had any before it
   */
  Plan plan(ChangeEnvelope envelope, EnvelopeDecoder decoder, boolean followsOthers) {
    TopicSchemaHistory history = TopicSchemaHistory.parse(shard.columnNote()).orElse(null);
    List<String> names = new ArrayList<>(names(decoder.shape()));
    if (history == null) {
      matches.require(names, List.of());
      Version first = Version.of(envelope, names, decoder.filledColumns());
      TopicSchemaHistory begun =
          newHistory(List.of(first), approvals.admitTable(names), Set.of(), padded(decoder, names));
      return planForLast(begun, decoder, Set.of(), Map.of());
    }
    approvals.requireSameRules(history, shard.tableShape().orElseThrow());
    if (envelope.operation() == Operation.READ) {
      names.removeAll(history.generated());
    }
    matches.require(names, knownNames(history));
    Version seen = Version.of(envelope, names, decoder.filledColumns());
    List<Version> versions = new ArrayList<>(history.versions());
    int index = history.indexOf(seen);
    if (index >= 0) {
      if (seen.streamed()) {
        versions.set(index, versions.get(index).asStreamed());
      }
      return planForEarlier(history.withVersions(versions), index, names, decoder);
    }
    index = history.countUpTo(seen.first());
    // A transaction that was open when the first snapshot began is logged before that one's
    // position.
    boolean followsSnapshot =
        followsOthers && seen.streamed() && versions.size() == 1 && !history.last().streamed();
    if (index == versions.size() || followsSnapshot) {
      return append(history, seen, decoder);
    }
    if (index > 0 || !versions.get(0).inferred() || !isKnown(history, names)) {
      insert(versions, index, seen);
    }
    return planForEarlier(history.withVersions(versions), index, names, decoder);
  }

  /** For a tombstone, whose columns are the key's and so are in every version. */
  Plan planForKey(EnvelopeDecoder decoder) {
    TopicSchemaHistory history = TopicSchemaHistory.parse(shard.columnNote()).orElseThrow();
    Plan plan =
        planForEarlier(history, history.versions().size() - 1, names(decoder.shape()), decoder);
    return new Plan(plan.targets(), null, Set.of(), Map.of(), shard.columnNote());
  }

  /**
   * Checks a snapshot's record against the first snapshot, while the table has had nothing else.
   *
   * @return the position at which further records need no check, or null if none does
   */
  @Nullable SourceOffset checkSnapshot(ChangeEnvelope envelope) {
    SourceOffset position = SourceOffset.ofSnapshot(envelope);
    List<Version> versions =
        TopicSchemaHistory.parse(shard.columnNote())
            .map(TopicSchemaHistory::versions)
            .orElse(List.of());
    if (position == null || versions.stream().anyMatch(Version::streamed)) {
      return null;
    }
    if (!versions.isEmpty() && !versions.get(0).first().hasOnlyTime()) {
      changes.requireSameSnapshot(versions.get(0).first(), position);
    }
    return position;
  }

  /**
   * For a table that was written without a history. All that the table mirrors is approved. Its one
   * version has the columns that the table began with, so the next record shows whether a later one
   * was renamed or had a default, and left older rows null.
   */
  private TopicSchemaHistory inferHistory(Table table, TableShape shape) {
    Set<String> hidden = new TreeSet<>();
    SourceOffset furthest = null;
    for (Stamp stamp : shard.stamps().values()) {
      StoredRules stored = ShardState.read(stamp, StoredRules.class);
      if (!stored.rules.equals(rules.digest())) {
        throw approvals.changedRules();
      }
      hidden.addAll(stored.hiddenColumns);
      SourceOffset position = ShardState.of(stamp).furthest();
      if (position != null && (furthest == null || position.isAfter(furthest))) {
        furthest = position;
      }
    }
    // A rule for this very table was checked when the table began, and its column may be gone.
    matches.add(matches.namedExactly());
    List<String> mirrored = names(shape);
    Schema oldest =
        Collections.min(table.schemas().values(), Comparator.comparingInt(Schema::schemaId));
    Set<String> first = new LinkedHashSet<>(mirrored);
    // Such a table has only ever added columns at its end.
    long later =
        table.schema().columns().stream()
            .filter(field -> oldest.findField(field.fieldId()) == null)
            .count();
    first.retainAll(mirrored.subList(0, Math.max(0, mirrored.size() - (int) later)));
    hidden.removeAll(mirrored);
    first.addAll(hidden);
    Map<String, Treatment> treatments = new TreeMap<>(approvals.approve(List.copyOf(hidden)));
    treatments.putAll(ColumnApprovals.treatments(shape));
    // With no position, any record from before the table's last commit may still be to come.
    SourceOffset position =
        furthest == null
            ? SourceOffset.ofTime(table.currentSnapshot().timestampMillis() * 1000)
            : furthest;
    Version version = new Version(position, List.copyOf(first), List.of(), Map.of(), true, true);
    return newHistory(List.of(version), treatments, Set.of(), List.of());
  }

  private Plan append(TopicSchemaHistory history, Version seen, EnvelopeDecoder decoder) {
    Map<String, Treatment> treatments = approvals.admit(history, seen.columns());
    Version before = history.last();
    Version next = changes.resolve(history.versions(), seen);
    List<String> stored = names(shard.tableShape().orElseThrow());
    Map<String, String> renames = renames(history, next, treatments, stored);
    Set<String> generated = new TreeSet<>(history.generated());
    if (!before.streamed() && next.streamed()) {
      before.columns().stream().filter(name -> next.nameOf(name) == null).forEach(generated::add);
    }
    generated.removeAll(next.columns());
    Set<String> drops = new TreeSet<>();
    List<String> unpadded = padded(decoder, next.columns());
    unpadded.removeIf(name -> stored.contains(name) || renames.containsValue(name));
    for (String name : stored) {
      // A history's events keep the columns that the source had at their time.
      boolean keptForEvents =
          rules.mode() == TableMode.HISTORY
              && !generated.contains(name)
              && !next.columns().contains(name);
      boolean stays = name.equals(next.nameOf(name)) && !next.renamed().containsKey(name);
      if (!renames.containsKey(name) && !stays && !keptForEvents) {
        drops.add(name);
      } else if (history.unpadded().contains(name)) {
        unpadded.add(renames.getOrDefault(name, name));
      }
    }
    TopicSchemaHistory longer =
        newHistory(history.versionsAnd(next), treatments, generated, unpadded);
    return planForLast(longer, decoder, drops, renames);
  }

  private TopicSchemaHistory newHistory(
      List<Version> versions,
      Map<String, Treatment> treatments,
      Set<String> generated,
      List<String> unpadded) {
    return new TopicSchemaHistory(
        versions, treatments, rules.hiding(), rules.digest(), List.copyOf(generated), unpadded);
  }

  /** Those of the source's renames that the table can follow with the values that it has. */
  private Map<String, String> renames(
      TopicSchemaHistory history,
      Version next,
      Map<String, Treatment> treatments,
      List<String> stored) {
    Map<String, String> renames = new TreeMap<>(next.renamed());
    renames.values().removeIf(to -> treatments.get(to) == Treatment.DROP);
    renames.forEach(
        (from, to) -> {
          if (history.treatments().get(from) != treatments.get(to)) {
            throw new SetupException(
                StandardErrorCode.SETTING_UNUSABLE,
                "Column %s of %s was %s, and has another rule under tables."
                    .formatted(to, rules.name(), from),
                "Give it the same one, or treat the change as no rename.");
          }
          if (stored.contains(to) && !history.last().columns().contains(to)) {
            throw new SetupException(
                StandardErrorCode.SETTING_UNUSABLE,
                "The table of %s has values under both %s and %s, so it cannot rename one to the other."
                    .formatted(rules.name(), from, to),
                "Treat the change as no rename.");
          }
        });
    return renames;
  }

  /** Adds a version that the faster shards have skipped. Both steps must hold by themselves. */
  private void insert(List<Version> versions, int index, Version seen) {
    Version later = versions.get(index);
    Map<String, String> toSeen = new TreeMap<>(later.renamed());
    toSeen.keySet().removeAll(seen.columns());
    Map<String, String> fromSeen = new TreeMap<>(later.renamed());
    fromSeen.keySet().retainAll(seen.columns());
    toSeen.values().retainAll(seen.columns());
    versions.add(
        index,
        index == 0 ? seen : changes.resolve(versions.subList(0, index), seen.withRenamed(toSeen)));
    versions.set(
        index + 1, changes.resolve(versions.subList(0, index + 1), later.withRenamed(fromSeen)));
  }

  private static Plan planForLast(
      TopicSchemaHistory history,
      EnvelopeDecoder decoder,
      Set<String> drops,
      Map<String, String> renames) {
    Map<String, Target> targets = new HashMap<>();
    history
        .treatments()
        .forEach((name, how) -> targets.put(name, target(history, decoder, name, name, how)));
    return new Plan(targets, null, drops, renames, history.note());
  }

  /** Writes only into columns that the table has, which are approved. */
  private Plan planForEarlier(
      TopicSchemaHistory history, int index, List<String> names, EnvelopeDecoder decoder) {
    Map<String, Treatment> stored = ColumnApprovals.treatments(shard.tableShape().orElseThrow());
    Map<String, Target> targets = new HashMap<>();
    for (String name : names) {
      String present = history.presentName(index, name);
      // A history still has a dropped column, unless another has taken its name.
      String to = present == null && !history.last().columns().contains(name) ? name : present;
      Treatment how = to == null ? null : stored.get(to);
      if (to != null && how != null) {
        targets.put(name, target(history, decoder, name, to, how));
      }
    }
    List<Version> versions = history.versions();
    int next = versions.get(index).inferred() ? index : index + 1;
    SourceOffset until = next < versions.size() ? versions.get(next).first() : null;
    return new Plan(targets, until, Set.of(), Map.of(), history.note());
  }

  private static Target target(
      TopicSchemaHistory history, EnvelopeDecoder decoder, String name, String to, Treatment how) {
    String type =
        history.unpadded().contains(to) ? decoder.sourceTypes().getOrDefault(name, "BPCHAR") : "";
    return new Target(to, how, PADDED.contains(type));
  }

  private boolean isKnown(TopicSchemaHistory history, List<String> names) {
    Set<String> known = knownNames(history);
    return names.stream()
        .allMatch(name -> known.contains(name) || ColumnApprovals.isExcluded(rules, name));
  }

  private static Set<String> knownNames(TopicSchemaHistory history) {
    Set<String> names = history.namesBefore(history.versions().size());
    names.addAll(history.treatments().keySet());
    return names;
  }

  private static List<String> padded(EnvelopeDecoder decoder, List<String> names) {
    Map<String, String> types = decoder.sourceTypes();
    List<String> padded = new ArrayList<>(names);
    padded.removeIf(name -> !PADDED.contains(types.getOrDefault(name, "")));
    return padded;
  }

  static List<String> names(TableShape shape) {
    return shape.columns().stream().map(Column::name).toList();
  }
}
