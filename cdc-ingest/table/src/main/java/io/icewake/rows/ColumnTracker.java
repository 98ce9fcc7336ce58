package io.icewake.rows;

import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.source.ColumnMatch;
import io.icewake.source.ColumnOrder;
import io.icewake.source.Finding;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.writer.Column;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Carries a table's decisions from one description to the next, as far as the source can prove that
 * the columns are the same, and has the {@link ColumnPolicy} decide on the rest.
 *
 * <p>A step throws {@link HeldBackException} if it holds back a key column, or a column in which
 * the table keeps a past that no copy could bring back.
 */
public final class ColumnTracker {
  private final Source source;
  private final ColumnPolicy policy;
  private final boolean keepsPast;
  private boolean hasComposites;

  public ColumnTracker(Source source, TableRules rules) {
    this.source = source;
    policy = rules.policy();
    keepsPast = rules.keepsPast();
  }

  /** For a table with no mirror, whose approval may be older than this description. */
  public ColumnDecisions first(@Nullable TableApproval approval, SourceTable table) {
    ColumnDecisions approved = approval == null ? null : approval.columns();
    if (approval == null || approved == null) {
      approved = ColumnDecisions.approving(table.shape());
    } else if (!approval.id().equals(table.id())) {
      approved = approved.byName(table.shape());
    } else if (source.columnMatch(table) != ColumnMatch.ID) {
      approved = byName(approved.doubting(unproven(approved, table)), table, null, table);
    }
    return decide(approved, approved, table, false);
  }

  /** For the description that a decoder has reached from an earlier one. */
  public ColumnDecisions afterSchemaChange(DecidedTable before, TableDecoder decoder) {
    TableDecoder.Guess guess = decoder.guess();
    ColumnDecisions earlier = before.decisions();
    Set<Integer> unproven = unproven(earlier, decoder.table());
    for (Column column : decoder.table().shape().columns()) {
      // The guess may take a hidden column's new name for that of an approved one.
      if (earlier.find(column.id()).filter(old -> !old.name().equals(column.name())).isPresent()) {
        unproven.add(column.id());
      }
    }
    unproven.retainAll(guess.lasting());
    // A dropped column takes its past with it, so it costs nothing to do without it sooner.
    ColumnDecisions proven =
        carryOver(before, decoder).doubting(guess.dropped()).doubting(unproven);
    return decide(earlier.doubting(guess.dropped()), proven, decoder.table(), keepsPast);
  }

  /**
   * The earlier decisions that hold for a decoder's table, with none yet for its new columns. This
   * asks the source nothing and never throws.
   */
  public ColumnDecisions carryOver(DecidedTable before, TableDecoder decoder) {
    SourceTable table = decoder.table();
    ColumnDecisions earlier = before.decisions();
    return switch (source.columnMatch(before.table())) {
      case ID, FOLLOWED -> earlier;
      case LOST, NAME ->
          byName(earlier.doubting(unproven(earlier, table)), before.table(), null, table);
      case REPLACED -> earlier.byName(table.shape()).doubting(inHiddenPlaces(earlier, table));
    };
  }

  /**
   * For a description that no decoder has led to.
   *
   * @param approval knows what was hidden while the table had another name, and which columns the
   *     log has added since its last commit
   */
  public ColumnDecisions afterSnapshot(
      DecidedTable before, @Nullable TableApproval approval, SourceTable table) {
    ColumnMatch match = source.columnMatch(before.table());
    if (match == ColumnMatch.ID && before.table().id().equals(table.id())) {
      return decide(
          before.decisions(), hidingAsIn(approval, table, before.decisions()), table, keepsPast);
    }
    // Columns that are matched by name need their last names, and a decision each.
    ColumnDecisions earlier = policy.decide(before.decisions(), before.table().shape());
    if (match == ColumnMatch.ID) {
      ColumnDecisions tied = earlier.byName(table.shape());
      return decide(tied, hidingAsIn(approval, table, tied), table, keepsPast);
    }
    if (match == ColumnMatch.REPLACED) {
      ColumnDecisions tied = earlier.byName(table.shape());
      return decide(tied, tied.doubting(inHiddenPlaces(earlier, table)), table, keepsPast);
    }
    ColumnDecisions tied = byName(earlier, before.table(), approval, table);
    ColumnDecisions proven = earlier.doubting(unproven(earlier, table));
    return decide(tied, byName(proven, before.table(), approval, table), table, keepsPast);
  }

  /** Whether a column of the last step has a type that could come to hold a table's row. */
  public boolean hasComposites() {
    return hasComposites;
  }

  private ColumnDecisions decide(
      ColumnDecisions tied, ColumnDecisions proven, SourceTable table, boolean hasPast) {
    Map<Integer, Set<TableName>> rowTypes = policy.isActive() ? source.rowTypes(table) : Map.of();
    hasComposites = !rowTypes.isEmpty();
    ColumnDecisions next = policy.decide(proven, table.shape(), rowTypes);
    List<ColumnDecision> held = next.heldBack();
    Optional<Finding> waits = HeldBackAdvice.key(policy, held, table.shape());
    if (waits.isEmpty() && hasPast && next.changedSince(tied).stream().anyMatch(held::contains)) {
      waits = Optional.of(HeldBackAdvice.past(policy, held));
    }
    if (waits.isPresent()) {
      throw new HeldBackException(waits.get(), new DecidedTable(table, next));
    }
    return next;
  }

  /**
   * Holds back the new columns, rules or no rules, if the table may be another. It may if it has
   * lost a column, or if a log that tells every change has not told of these. Otherwise they are
   * left to the policy.
   */
  private ColumnDecisions byName(
      ColumnDecisions earlier,
      SourceTable origin,
      @Nullable TableApproval approval,
      SourceTable table) {
    ColumnMatch match = source.columnMatch(origin);
    List<String> before = names(earlier);
    Set<String> added = new HashSet<>();
    if (match == ColumnMatch.NAME && names(table).containsAll(before)) {
      added.addAll(names(table));
    } else if (match == ColumnMatch.LOST && names(table).containsAll(before)) {
      added.addAll(source.addedColumns(origin));
    } else if (match == ColumnMatch.FOLLOWED && approval != null && approval.columns() != null) {
      approval.columns().columns().stream()
          .filter(column -> !isHidden(column))
          .forEach(column -> added.add(column.name()));
    }
    before.forEach(added::remove);
    return new ColumnDecisions(
        earlier.byName(table.shape()).columns().stream()
            .filter(column -> !added.contains(column.name()))
            .toList());
  }

  /**
   * The columns that have moved, and those beside a hidden column that is gone. Such a neighbour
   * may have been dropped, and the hidden column given its name.
   */
  private static Set<Integer> unproven(ColumnDecisions earlier, SourceTable table) {
    List<String> before = names(earlier);
    List<String> after = names(table);
    Set<String> unproven = new HashSet<>(ColumnOrder.unproven(before, after));
    for (int at = 0; at < before.size(); at++) {
      if (isHidden(earlier.columns().get(at)) && !after.contains(before.get(at))) {
        List<String> left = before.subList(0, at).stream().filter(after::contains).toList();
        List<String> right = before.stream().skip(at).filter(after::contains).limit(1).toList();
        int start = left.isEmpty() ? 0 : after.indexOf(left.get(left.size() - 1)) + 1;
        if (right.isEmpty() || after.indexOf(right.get(0)) <= start) {
          IntStream.of(start - 1, right.isEmpty() ? -1 : start)
              .filter(index -> index >= 0 && index < after.size())
              .filter(index -> !table.shape().key().contains(index))
              .forEach(index -> unproven.add(after.get(index)));
        }
      }
    }
    return earlier.columns().stream()
        .filter(column -> unproven.contains(column.name()))
        .map(ColumnDecision::id)
        .collect(Collectors.toCollection(HashSet::new));
  }

  /** Among the names that both tables have, those that stand where a hidden column stood. */
  private static Set<Integer> inHiddenPlaces(ColumnDecisions earlier, SourceTable table) {
    List<String> after = names(table).stream().filter(names(earlier)::contains).toList();
    List<ColumnDecision> before =
        earlier.columns().stream().filter(column -> after.contains(column.name())).toList();
    Set<String> names =
        IntStream.range(0, before.size())
            .filter(at -> isHidden(before.get(at)))
            .mapToObj(after::get)
            .collect(Collectors.toSet());
    return table.shape().columns().stream()
        .filter(column -> names.contains(column.name()))
        .map(Column::id)
        .collect(Collectors.toSet());
  }

  private static ColumnDecisions hidingAsIn(
      @Nullable TableApproval approval, SourceTable table, ColumnDecisions tied) {
    ColumnDecisions known =
        approval != null && approval.id().equals(table.id()) ? approval.columns() : null;
    if (known == null) {
      return tied;
    }
    Stream<ColumnDecision> added =
        known.columns().stream()
            .filter(column -> isHidden(column) && tied.find(column.id()).isEmpty());
    return new ColumnDecisions(
        Stream.concat(tied.hidingAsIn(known).columns().stream(), added).toList());
  }

  private static boolean isHidden(ColumnDecision column) {
    return column.treatment() != Treatment.KEEP;
  }

  private static List<String> names(ColumnDecisions decisions) {
    return decisions.columns().stream().map(ColumnDecision::name).toList();
  }

  private static List<String> names(SourceTable table) {
    return table.shape().columns().stream().map(Column::name).toList();
  }
}
