package io.icewake.writer;

import java.util.Map;
import java.util.UUID;

/**
 * The position and notes that the caller gave with a table's last commit, stored with the data.
 *
 * @param snapshotId the head of the main branch, which maintenance moves without moving the
 *     position
 * @param position the source position that the rows reflect, opaque to the writer
 * @param notes whatever else the caller must find again with exactly these rows
 */
public record Stamp(UUID tableUuid, long snapshotId, String position, Map<String, String> notes) {
  public Stamp {
    notes = Map.copyOf(notes);
  }
}
