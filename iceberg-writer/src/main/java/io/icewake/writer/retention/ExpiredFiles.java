package io.icewake.writer.retention;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.SnapshotUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes the files that only expired snapshots used, if they lie within the table. */
final class ExpiredFiles implements Cleanup {
  private static final Logger LOG = LoggerFactory.getLogger(ExpiredFiles.class);

  private final FileIO io;
  private final TableMetadata before;
  private final TableMetadata after;
  private final List<Snapshot> expired;

  ExpiredFiles(FileIO io, TableMetadata before, TableMetadata after, List<Snapshot> expired) {
    this.io = io;
    this.before = before;
    this.after = after;
    this.expired = List.copyOf(expired);
  }

  @Override
  public Cleanup against(TableMetadata present) {
    return new ExpiredFiles(io, before, present, expired);
  }

  @Override
  public void run(Runnable pause) {
    Map<String, String> metadata = new LinkedHashMap<>();
    Map<String, String> content = new LinkedHashMap<>();
    FileWalk past = new FileWalk(io, before, pause);
    for (Snapshot snapshot : expired) {
      try {
        past.visit(
            snapshot,
            location -> metadata.put(Locations.name(location), location),
            location -> content.put(Locations.name(location), location));
      } catch (NotFoundException e) {
        LOG.debug("Snapshot {} was partly cleaned up before", snapshot.snapshotId(), e);
      }
    }
    FileWalk.visitStatistics(before, location -> content.put(Locations.name(location), location));

    Consumer<String> spareMetadata = location -> metadata.remove(Locations.name(location));
    Consumer<String> spareContent = location -> content.remove(Locations.name(location));
    FileWalk present = new FileWalk(io, after, pause);
    for (Snapshot snapshot : witnesses()) {
      present.visit(snapshot, spareMetadata, spareContent);
    }
    FileWalk.visitStatistics(after, spareContent);

    // Content goes first, so that a second run can still find what a failed one left.
    Deleter deleter = new Deleter(io, pause);
    content.values().stream().filter(this::withinTable).forEach(deleter::delete);
    deleter.flush();
    metadata.values().stream().filter(this::withinTable).forEach(deleter::delete);
    LOG.debug(
        "Expired {} snapshots and {} files of {}",
        expired.size(),
        deleter.flush(),
        after.location());
  }

  /**
   * The kept snapshots that could share a file with an expired one. A snapshot of the main branch
   * inherits its old files from its parent, so a kept parent that is itself newer than every
   * expired snapshot speaks for it. That keeps the cost apart from the number of snapshots kept.
   * The head is read in any case.
   */
  private List<Snapshot> witnesses() {
    long newestExpired = expired.stream().mapToLong(Snapshot::sequenceNumber).max().orElse(0);
    Set<Long> spokenFor = new HashSet<>();
    Snapshot head = after.currentSnapshot();
    if (head != null) {
      for (Snapshot snapshot : SnapshotUtil.ancestorsOf(head.snapshotId(), after::snapshot)) {
        Snapshot parent = snapshot.parentId() == null ? null : after.snapshot(snapshot.parentId());
        if (parent != null && parent.sequenceNumber() > newestExpired && !cherryPick(snapshot)) {
          spokenFor.add(snapshot.snapshotId());
        }
      }
      spokenFor.remove(head.snapshotId());
    }
    List<Snapshot> witnesses = new ArrayList<>(after.snapshots());
    witnesses.removeIf(snapshot -> spokenFor.contains(snapshot.snapshotId()));
    return witnesses;
  }

  private static boolean cherryPick(Snapshot snapshot) {
    return snapshot.summary() == null
        || snapshot.summary().containsKey(SnapshotSummary.SOURCE_SNAPSHOT_ID_PROP);
  }

  private boolean withinTable(String location) {
    return Locations.below(Locations.dataDirectory(after), location).isPresent()
        || Locations.below(Locations.metadataDirectory(after), location).isPresent()
        || Locations.below(after.location(), location).isPresent();
  }
}
