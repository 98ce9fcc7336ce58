package io.icewake.writer.files;

import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.io.OutputFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Names a table's new files and remembers them until they are committed or discarded. Any thread
 * may use it.
 *
 * <p>Files of all partitions share one folder: a partition's value could be too long for a folder's
 * name, and no reader needs it there. The names of a shard's files begin with its number, so the
 * manifests tell whose each file is.
 */
public final class FileStore {
  private static final Logger LOG = LoggerFactory.getLogger(FileStore.class);
  private static final Pattern NAME =
      Pattern.compile(
          "\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}-\\d+[-a-z]*\\.(parquet|puffin|trail|part)");

  private static final Pattern OF_A_SHARD = Pattern.compile("shard-\\d+-");

  private final FileIO io;
  private final LocationProvider locations;
  private final String shardLabel;
  private final String prefix;
  private final AtomicLong count = new AtomicLong();

  /** In the order of creation, since the names are random and a simulation must replay. */
  private final Set<String> uncommitted = Collections.synchronizedSet(new LinkedHashSet<>());

  /** The names of other stores' files that a copy has taken over. */
  private final Set<String> adopted = ConcurrentHashMap.newKeySet();

  private final Set<String> retired = Collections.synchronizedSet(new LinkedHashSet<>());

  public FileStore(FileIO io, LocationProvider locations) {
    this(io, locations, "");
  }

  private FileStore(FileIO io, LocationProvider locations, String shardLabel) {
    this.io = io;
    this.locations = locations;
    this.shardLabel = shardLabel;
    this.prefix = shardLabel + UUID.randomUUID();
  }

  /** A store in the same place, for the files of one shard. */
  public FileStore ofShard(int index) {
    return new FileStore(io, locations, "shard-" + index + "-");
  }

  public boolean isSharded() {
    return !shardLabel.isEmpty();
  }

  /** Whether a file is none of this shard's business. */
  public boolean isOfAnotherShard(String location) {
    return isSharded() && !nameOf(location).startsWith(shardLabel) && !isMixed(location);
  }

  /** Whether another engine wrote a sharded table's file, which may then have any shard's rows. */
  public boolean isMixed(String location) {
    return isSharded() && !OF_A_SHARD.matcher(nameOf(location)).lookingAt();
  }

  public FileIO io() {
    return io;
  }

  /** A store in the same place, whose files are released and discarded apart from this one's. */
  public FileStore sibling() {
    return new FileStore(io, locations, shardLabel);
  }

  /** Whether a file's name is one that another store of this kind, and of this shard, gives. */
  public boolean isFromAnother(String name) {
    return name.startsWith(shardLabel)
        && NAME.matcher(name.substring(shardLabel.length())).matches()
        && !name.startsWith(prefix)
        && !adopted.contains(name);
  }

  public boolean exists(String location) {
    try {
      return io.newInputFile(location).exists();
    } catch (NotFoundException e) {
      return false;
    }
  }

  public OutputFile newFile(String suffix) {
    String location = locations.newDataLocation(prefix + "-" + count.incrementAndGet() + suffix);
    uncommitted.add(location);
    return io.newOutputFile(location);
  }

  /** Gives up files that a commit has published, or may yet publish. */
  public void release(Collection<String> published) {
    published.forEach(uncommitted::remove);
  }

  /**
   * Deletes a file that was made here and not released. Any other may be in another writer's hands,
   * and is left to orphan removal, like one that will not go.
   */
  public void discard(String location) {
    if (uncommitted.remove(location)) {
      delete(location);
    }
  }

  /** Keeps orphan removal from taking a released file that this store's writer will need. */
  public void adopt(String location) {
    adopted.add(nameOf(location));
  }

  /** Names released files that nobody can publish once the next commit has succeeded. */
  public void retire(Collection<String> released) {
    retired.addAll(released);
  }

  /** Deletes the retired files after that commit, apart from those that it has published. */
  public void deleteRetired(Supplier<Stream<String>> published) {
    if (!retired.isEmpty()) {
      published.get().forEach(retired::remove);
      List.copyOf(retired).forEach(this::delete);
      retired.clear();
      adopted.clear();
    }
  }

  /** Deletes a released file that nothing needs. One that will not go is left to orphan removal. */
  public void delete(String location) {
    try {
      io.deleteFile(location);
    } catch (RuntimeException e) {
      LOG.debug("Cannot delete the unused file {}", location, e);
    }
  }

  /** Deletes every file that was not released. */
  public void discardAll() {
    List.copyOf(uncommitted).forEach(this::discard);
  }

  private static String nameOf(String location) {
    return location.substring(location.lastIndexOf('/') + 1);
  }
}
