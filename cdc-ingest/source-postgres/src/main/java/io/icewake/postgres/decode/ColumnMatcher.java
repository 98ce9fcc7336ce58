package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.RelationColumns;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import io.icewake.postgres.wal.RelationMessage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the numbers of a Relation message's columns, from the columns at an earlier and at a later
 * moment.
 *
 * <p>Names prove little, since columns can swap them. Order proves much: numbers are given out in
 * sequence and never reused, and the message is in order of number. So it has every column that
 * both moments have, lacks a column that still exists only if it lacks all later ones too, and may
 * or may not have a column that is dropped by now. Mostly that leaves one numbering. If it leaves
 * several that differ in a column that still exists, the match is in doubt.
 */
final class ColumnMatcher {
  private static final int MAX_STEPS = 100_000;

  /**
   * The best numbering.
   *
   * @param numbers one for each of the message's columns
   * @param guessed those of the numbers in whose place another numbering has another
   */
  record Match(List<Integer> numbers, boolean certain, List<Integer> guessed) {}

  /** A number that the message may have, with what is known of its column at either moment. */
  private record Candidate(
      int number, @Nullable PgAttribute earlier, @Nullable PgAttribute later, boolean added) {
    boolean required() {
      return earlier != null && later != null;
    }

    Stream<PgAttribute> versions() {
      return Stream.of(earlier, later).filter(Objects::nonNull);
    }
  }

  private final List<RelationMessage.Column> columns;
  private final List<Candidate> candidates;
  private final boolean rewritten;
  private final int lastRequired;
  private final int[] chosen;
  private final BitSet disputed = new BitSet();
  private int @Nullable [] best;
  private int bestScore;
  private boolean doubt;
  private int steps;

  private ColumnMatcher(
      List<RelationMessage.Column> columns, List<Candidate> candidates, boolean rewritten) {
    this.rewritten = rewritten;
    this.columns = columns;
    this.candidates = candidates;
    this.chosen = new int[columns.size()];
    this.lastRequired =
        IntStream.range(0, candidates.size())
            .filter(i -> candidates.get(i).required())
            .max()
            .orElse(-1);
  }

  static Match match(RelationMessage relation, RelationColumns earlier, RelationDefinition later) {
    List<Candidate> candidates = new ArrayList<>();
    for (int number = 1; number <= later.columns().highest(); number++) {
      PgAttribute before = earlier.find(number).orElse(null);
      PgAttribute after = later.columns().find(number).orElse(null);
      boolean added = number > earlier.highest();
      if (before != null || after != null || (added && !later.unsent().contains(number))) {
        candidates.add(new Candidate(number, before, after, added));
      }
    }
    ColumnMatcher matcher = new ColumnMatcher(relation.columns(), candidates, false);
    matcher.search(0, 0, 0);
    if (matcher.best == null) {
      matcher = new ColumnMatcher(relation.columns(), candidates, true);
      matcher.search(0, 0, 0);
    }
    int[] best = matcher.best;
    if (best == null) {
      return byName(relation, earlier, later.columns());
    }
    List<Integer> numbers = Arrays.stream(best).mapToObj(i -> candidates.get(i).number()).toList();
    return matcher.steps > MAX_STEPS
        ? new Match(numbers, false, numbers)
        : new Match(
            numbers, !matcher.doubt, matcher.disputed.stream().mapToObj(numbers::get).toList());
  }

  /** A guess. A name that neither moment has gets a number that neither has given out. */
  static Match byName(RelationMessage relation, RelationColumns earlier, RelationColumns later) {
    List<Integer> numbers = new ArrayList<>();
    int unused = Math.max(earlier.highest(), later.highest());
    for (RelationMessage.Column column : relation.columns()) {
      Optional<Integer> known =
          Stream.concat(earlier.attributes().stream(), later.attributes().stream())
              .filter(attribute -> attribute.name().equals(column.name()))
              .map(PgAttribute::number)
              .filter(number -> !numbers.contains(number))
              .findFirst();
      numbers.add(known.isPresent() ? known.get() : ++unused);
    }
    return new Match(numbers, false, numbers);
  }

  /** Takes what the message does not say from the columns at an earlier and a later moment. */
  static RelationColumns columns(
      RelationMessage relation,
      List<Integer> numbers,
      RelationColumns earlier,
      RelationColumns later) {
    List<PgAttribute> attributes = new ArrayList<>();
    List<Integer> flagged = new ArrayList<>();
    for (int i = 0; i < numbers.size(); i++) {
      RelationMessage.Column column = relation.columns().get(i);
      attributes.add(attribute(numbers.get(i), column, earlier, later));
      if (column.key() && relation.replicaIdentity() != RelationColumns.ReplicaIdentity.FULL) {
        flagged.add(numbers.get(i));
      }
    }
    RelationColumns.ReplicaIdentity identity =
        new RelationColumns.ReplicaIdentity(relation.replicaIdentity(), flagged);
    List<Integer> key =
        Stream.of(earlier, later)
            .filter(known -> known.identity().equals(identity) && numbers.containsAll(known.key()))
            .map(RelationColumns::key)
            .findFirst()
            .orElse(flagged);
    int highest = numbers.stream().reduce(earlier.highest(), Math::max);
    return new RelationColumns(attributes, highest, identity, key);
  }

  private static PgAttribute attribute(
      int number, RelationMessage.Column column, RelationColumns earlier, RelationColumns later) {
    long oid = column.typeOid();
    int modifier = column.typeModifier();
    List<PgAttribute> typed =
        Stream.concat(later.find(number).stream(), earlier.find(number).stream())
            .filter(known -> known.hasType(oid, modifier))
            .toList();
    for (PgAttribute known : typed) {
      if (known.name().equals(column.name())) {
        return known;
      }
    }
    if (!typed.isEmpty()) {
      return typed.get(0).renamed(column.name());
    }
    // The column has another type by now, or is gone. Text holds any value until then.
    PgType type = PgType.builtIn(oid, modifier).orElse(PgType.TEXT);
    return new PgAttribute(number, column.name(), oid, modifier, oid, type, 0);
  }

  /** Tries each candidate from {@code first} on for this column, and goes on to the next column. */
  private void search(int column, int first, int score) {
    if (column == columns.size()) {
      if (first > lastRequired) {
        found(score);
      }
      return;
    }
    int last = candidates.size() - (columns.size() - column);
    for (int i = first; i <= last && ++steps <= MAX_STEPS; i++) {
      Candidate candidate = candidates.get(i);
      RelationMessage.Column sought = columns.get(column);
      if (mayBe(candidate, sought)) {
        chosen[column] = i;
        search(column + 1, i + 1, score + (hasName(candidate, sought) ? 1 : 0));
      }
      if (candidate.required() || (candidate.added() && candidate.later() != null)) {
        return;
      }
    }
  }

  private void found(int score) {
    int[] other = best;
    if (other != null) {
      for (int i = 0; i < chosen.length; i++) {
        if (chosen[i] != other[i]) {
          disputed.set(i);
          doubt |= stillExists(chosen[i]) || stillExists(other[i]);
        }
      }
    }
    if (other == null || score > bestScore) {
      best = chosen.clone();
      bestScore = score;
    }
  }

  private boolean stillExists(int candidate) {
    return candidates.get(candidate).later() != null;
  }

  private boolean mayBe(Candidate candidate, RelationMessage.Column column) {
    PgAttribute earlier = candidate.earlier();
    if (earlier != null && earlier.equals(candidate.later())) {
      // Not altered from the one moment to the other.
      return earlier.name().equals(column.name())
          && earlier.hasType(column.typeOid(), column.typeModifier());
    }
    return (rewritten && candidate.required())
        || candidate.versions().findAny().isEmpty()
        || candidate.versions().anyMatch(known -> mayShareStorage(known, column));
  }

  private static boolean hasName(Candidate candidate, RelationMessage.Column column) {
    return candidate.versions().anyMatch(known -> known.name().equals(column.name()));
  }

  /**
   * Whether one type can become the other with no rewrite. If there was a rewrite, a wrong guess
   * does no harm: {@link SilentChanges} asks for a new copy.
   */
  private static boolean mayShareStorage(PgAttribute known, RelationMessage.Column column) {
    Optional<Kind> one = storage(known.baseOid());
    Optional<Kind> other = storage(column.typeOid());
    return one.isEmpty() || other.isEmpty() || one.equals(other);
  }

  private static Optional<Kind> storage(long typeOid) {
    return PgType.builtIn(typeOid, -1)
        .map(type -> type.kind() == Kind.TIMESTAMPTZ ? Kind.TIMESTAMP : type.kind());
  }
}
