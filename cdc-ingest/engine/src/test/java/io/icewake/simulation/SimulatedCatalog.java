package io.icewake.simulation;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.iceberg.BaseMetastoreCatalog;
import org.apache.iceberg.BaseMetastoreTableOperations;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.apache.iceberg.io.FileIO;

/** One process's client of the {@link Metastore}. */
final class SimulatedCatalog extends BaseMetastoreCatalog implements SupportsNamespaces {
  private static final Map<String, String> PROPERTIES =
      Map.of(
          "table-default.commit.retry.min-wait-ms", "0",
          "table-default.commit.retry.max-wait-ms", "0",
          "table-default.write.manifest.compression-codec", "uncompressed");

  private final Metastore server;
  private final FileIO io;
  private final CallInterceptor interceptor;

  SimulatedCatalog(Metastore server, FileIO io, CallInterceptor interceptor) {
    this.server = server;
    this.io = io;
    this.interceptor = interceptor;
  }

  @Override
  protected TableOperations newTableOps(TableIdentifier name) {
    return new Operations(name);
  }

  @Override
  protected String defaultWarehouseLocation(TableIdentifier name) {
    return "sim://" + name.namespace() + "/" + name.name();
  }

  @Override
  protected Map<String, String> properties() {
    return PROPERTIES;
  }

  @Override
  public void createNamespace(Namespace namespace, Map<String, String> properties) {
    pass(ExternalCall.NAMESPACE, namespace.toString());
    if (!server.namespaces().add(namespace)) {
      throw new AlreadyExistsException("Namespace already exists: %s", namespace);
    }
  }

  @Override
  public Map<String, String> loadNamespaceMetadata(Namespace namespace) {
    pass(ExternalCall.NAMESPACE, namespace.toString());
    if (!server.namespaces().contains(namespace)) {
      throw new NoSuchNamespaceException("No namespace %s", namespace);
    }
    return Map.of();
  }

  @Override
  public List<TableIdentifier> listTables(Namespace namespace) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean dropTable(TableIdentifier name, boolean purge) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void renameTable(TableIdentifier from, TableIdentifier to) {
    throw new UnsupportedOperationException();
  }

  @Override
  public List<Namespace> listNamespaces(Namespace namespace) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean dropNamespace(Namespace namespace) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean setProperties(Namespace namespace, Map<String, String> properties) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean removeProperties(Namespace namespace, Set<String> properties) {
    throw new UnsupportedOperationException();
  }

  private void pass(ExternalCall call, String subject) {
    Fault fault = interceptor.pass(call, subject);
    if (fault != null) {
      throw new ServiceUnavailableException("%s", fault);
    }
  }

  private final class Operations extends BaseMetastoreTableOperations {
    private final TableIdentifier name;

    Operations(TableIdentifier name) {
      this.name = name;
    }

    @Override
    protected String tableName() {
      return name.toString();
    }

    @Override
    public FileIO io() {
      return io;
    }

    @Override
    protected void doRefresh() {
      pass(ExternalCall.LOAD, name.name());
      TableMetadata present = server.table(name);
      if (present == null) {
        disableRefresh();
      } else {
        refreshFromMetadataLocation(present.metadataFileLocation(), null, 0, location -> present);
      }
    }

    @Override
    protected void doCommit(TableMetadata base, TableMetadata next) {
      String json = TableMetadataParser.toJson(next);
      String location =
          temp(next)
              .metadataFileLocation(
                  "%d-%s.metadata.json".formatted(currentVersion() + 1, UUID.randomUUID()));
      try (OutputStream file = io.newOutputFile(location).create()) {
        file.write(json.getBytes(StandardCharsets.UTF_8));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      Metastore.Swap swap =
          new Metastore.Swap(
              name,
              base == null ? null : base.metadataFileLocation(),
              TableMetadataParser.fromJson(location, json));
      Fault fault = interceptor.pass(ExternalCall.COMMIT, name.name());
      if (fault == Fault.LATE_COMMIT) {
        server.delay(swap);
      } else if (fault == null || fault == Fault.LOST_REPLY || fault == Fault.FALSE_CONFLICT) {
        boolean landed = server.apply(swap);
        if (landed && fault == null) {
          return;
        }
        if (fault != Fault.LOST_REPLY) {
          throw base == null
              ? new AlreadyExistsException("Table already exists: %s", name)
              : new CommitFailedException("%s has changed", name);
        }
      }
      throw new CommitStateUnknownException(new IOException(fault.name()));
    }
  }
}
