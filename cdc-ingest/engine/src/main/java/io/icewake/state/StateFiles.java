package io.icewake.state;

import io.icewake.catalog.InternalTables;
import io.icewake.writer.retention.BatchDeleter;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The state table's files. A base of the state is in the header of a manifest list that lists
 * nothing. So the snapshot refers to it in Iceberg's own terms and no engine takes it for an
 * orphan, while there is no data file that an engine would compact.
 *
 * <p>Each base has a copy that no snapshot names. Snapshots share a base, and an engine whose
 * expiry sees one of them replaced meanwhile deletes its manifest list, although the next has the
 * same.
 *
 * <p>Bases have generations, which their names give. A commit can land only on the head that it was
 * made for, so once a later generation has landed, no commit that is still under way can bring back
 * a file of an earlier one. No clock is needed to know that.
 */
final class StateFiles {
  private static final Logger LOG = LoggerFactory.getLogger(StateFiles.class);

  private static final String HEADER_KEY = "icewake.state";
  private static final String COPY = ".copy";
  private static final Pattern NAME =
      Pattern.compile("/state-([-\\w]{36})-(\\d{1,18})-[-\\w]{36}\\.avro(\\.copy)?$");

  private final Catalog catalog;
  private final TableIdentifier name;

  /** The bases that this process has written or seen, which spares it a listing at each fold. */
  private final Set<String> known = ConcurrentHashMap.newKeySet();

  private volatile boolean listed;

  /** The table whose credentials are used. */
  private volatile Table access;

  private interface StoreCall<T> {
    T run(FileIO io) throws IOException;
  }

  StateFiles(Catalog catalog, TableIdentifier name, Table table) {
    this.catalog = catalog;
    this.name = name;
    access = table;
  }

  /** Writes the base that is to follow the table's present one, and returns its location. */
  String writeBase(TableOperations operations, TableMetadata table, String patch) {
    long generation = 1;
    if (table.currentSnapshot() != null) {
      known.addAll(withCopy(table.currentSnapshot().manifestListLocation()));
      generation += generation(table.currentSnapshot().manifestListLocation());
    }
    String location =
        operations.metadataFileLocation(
            "state-%s-%s-%s.avro".formatted(table.uuid(), generation, UUID.randomUUID()));
    known.addAll(withCopy(location));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataFileWriter<Object> list = new DataFileWriter<>(new GenericDatumWriter<>())) {
      list.setMeta("format-version", Integer.toString(table.formatVersion()))
          .setMeta(HEADER_KEY, patch)
          .create(AvroSchemaUtil.convert(ManifestFile.schema(), "manifest_file"), bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    withCopy(location).forEach(file -> write(file, bytes.toByteArray()));
    return location;
  }

  /**
   * The patch in a base; empty if the file and its copy are gone.
   *
   * @throws IllegalArgumentException if the file is damaged
   */
  Optional<String> readBase(String location) {
    known.addAll(withCopy(location));
    return read(location).or(() -> read(location + COPY)).map(StateFiles::patchIn);
  }

  /**
   * Deletes the earlier bases once this one has landed, and any that no commit came to name. The
   * last generation stays, for a reader that has just loaded the table.
   */
  void sweep(TableMetadata table, String landed) {
    if (!table.propertyAsBoolean(TableProperties.GC_ENABLED, TableProperties.GC_ENABLED_DEFAULT)) {
      // Other branches and tags of the catalog, as in Nessie, may name the earlier bases.
      known.clear();
      listed = false;
      return;
    }
    try {
      if (!listed && access.io() instanceof SupportsPrefixOperations store) {
        store
            .listPrefix(landed.substring(0, landed.lastIndexOf('/') + 1))
            .forEach(
                file -> {
                  // A table that was renamed away keeps its files in this folder.
                  Matcher parts = NAME.matcher(file.location());
                  if (parts.find() && parts.group(1).equals(table.uuid())) {
                    known.add(file.location());
                  }
                });
        listed = true;
      }
    } catch (RuntimeException e) {
      LOG.debug("The state table's folder is listed at the next fold", e);
    }
    List<String> old =
        known.stream().filter(file -> generation(file) < generation(landed) - 1).toList();
    old.forEach(known::remove);
    try {
      BatchDeleter.deleteAll(access.io(), old);
    } catch (RuntimeException e) {
      listed = false;
      LOG.debug("The state's old bases are deleted at the next fold", e);
    }
  }

  /** Empty if there is no such file. */
  Optional<byte[]> read(String location) {
    return call(
        io -> {
          try (InputStream in = io.newInputFile(location).newStream()) {
            return Optional.of(in.readAllBytes());
          } catch (NotFoundException e) {
            return Optional.empty();
          }
        });
  }

  void write(String location, byte[] bytes) {
    call(
        io -> {
          try (OutputStream out = io.newOutputFile(location).createOrOverwrite()) {
            out.write(bytes);
          }
          return true;
        });
  }

  void delete(String location) {
    call(
        io -> {
          try {
            io.deleteFile(location);
            return true;
          } catch (NotFoundException e) {
            return false;
          }
        });
  }

  /** Credentials that a catalog vends expire, and only loading the table brings new ones. */
  private <T> T call(StoreCall<T> call) {
    try {
      return call.run(access.io());
    } catch (IOException | RuntimeException first) {
      LOG.debug("A call to the store is repeated with the state table loaded anew", first);
      access = InternalTables.find(catalog, name).orElse(access);
      try {
        return call.run(access.io());
      } catch (IOException e) {
        throw new UncheckedIOException("Cannot reach the files of " + name, e);
      }
    }
  }

  private static List<String> withCopy(String base) {
    return List.of(base, base + COPY);
  }

  private static String patchIn(byte[] file) {
    try (DataFileStream<Object> list =
        new DataFileStream<>(new ByteArrayInputStream(file), new GenericDatumReader<>())) {
      String patch = list.getMetaString(HEADER_KEY);
      if (patch == null) {
        throw new IllegalArgumentException("No " + HEADER_KEY);
      }
      return patch;
    } catch (IOException | AvroRuntimeException | UnsupportedOperationException e) {
      throw new IllegalArgumentException(e);
    }
  }

  /** That of the manifest list of formats 1 and 2 is 0. */
  private static long generation(String location) {
    Matcher parts = NAME.matcher(location);
    return parts.find() ? Long.parseLong(parts.group(2)) : 0;
  }
}
