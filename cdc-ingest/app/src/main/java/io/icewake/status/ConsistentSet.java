package io.icewake.status;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonFormat;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Published;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Snapshots that all equal the source at the end of one transaction, so that a join over them is a
 * join that the source could have answered.
 */
public record ConsistentSet(String position, List<Member> snapshots) {

  /**
   * One table's snapshot.
   *
   * @param snapshotId a string in JSON, since many readers would round a 64-bit number
   */
  public record Member(
      String table, String target, @JsonFormat(shape = JsonFormat.Shape.STRING) long snapshotId) {}

  public ConsistentSet {
    snapshots = List.copyOf(snapshots);
  }

  /** The largest set. A table is not in it once it has stopped, or has hung for a minute. */
  static Optional<ConsistentSet> of(PipelineState state) {
    Map<String, List<Member>> byPosition = new TreeMap<>();
    for (TableCheckpoint table : state.tables()) {
      Published published = table.published();
      if (published != null && published.through() != null) {
        Published.Earlier agreed =
            requireNonNullElse(
                published.earlier(),
                new Published.Earlier(published.through(), published.snapshotId()));
        byPosition
            .computeIfAbsent(agreed.position(), position -> new ArrayList<>())
            .add(
                new Member(
                    table.source().toString(), table.identifier().toString(), agreed.snapshotId()));
      }
    }
    return byPosition.entrySet().stream()
        .map(set -> new ConsistentSet(set.getKey(), set.getValue()))
        .max(Comparator.comparingInt(set -> set.snapshots().size()));
  }
}
