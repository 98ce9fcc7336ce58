package io.icewake.status;

import com.fasterxml.jackson.annotation.JsonFormat;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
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

  /** The largest set. A table is not in it while it is ahead of the rest, or has stopped. */
  static Optional<ConsistentSet> of(PipelineState state) {
    Map<String, List<Member>> byPosition = new TreeMap<>();
    for (TableCheckpoint table : state.tables()) {
      TableCheckpoint.Published published = table.published();
      if (published != null && published.through() != null) {
        byPosition
            .computeIfAbsent(published.through(), position -> new ArrayList<>())
            .add(
                new Member(
                    table.source().toString(),
                    table.identifier().toString(),
                    published.snapshotId()));
      }
    }
    return byPosition.entrySet().stream()
        .map(set -> new ConsistentSet(set.getKey(), set.getValue()))
        .max(Comparator.comparingInt(set -> set.snapshots().size()));
  }
}
