package io.icewake.http;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.Catalogs;
import io.icewake.catalog.InternalTables;
import io.icewake.config.TargetSettings;
import io.icewake.status.StatusReport;
import io.icewake.status.TableStatus;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.Endpoint;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.RESTResponse;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.GetNamespaceResponse;
import org.apache.iceberg.rest.responses.ListNamespacesResponse;
import org.apache.iceberg.rest.responses.ListTablesResponse;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The reading half of Iceberg's REST protocol. It hands out table metadata and nothing else: a
 * reader reaches the files with credentials of its own.
 *
 * <p>Of a catalog that is not the embedded one it shows only this pipeline's tables, since
 * icewake's credentials may open far more than that.
 */
final class RestCatalogHandler {
  private static final Logger LOG = LoggerFactory.getLogger(RestCatalogHandler.class);
  private static final String SEPARATOR = "%1F";
  private static final Pattern RESOURCE =
      Pattern.compile("/v1/namespaces/([^/]+)(/tables(?:/([^/]+))?)?");
  private static final Duration PERMIT_WAIT = Duration.ofSeconds(10);

  /** The writes are listed so that a client tries them, and shows its user why they are refused. */
  private static final List<Endpoint> ENDPOINTS =
      List.of(
          Endpoint.V1_LIST_NAMESPACES,
          Endpoint.V1_LOAD_NAMESPACE,
          Endpoint.V1_NAMESPACE_EXISTS,
          Endpoint.V1_LIST_TABLES,
          Endpoint.V1_LOAD_TABLE,
          Endpoint.V1_TABLE_EXISTS,
          Endpoint.V1_CREATE_NAMESPACE,
          Endpoint.V1_UPDATE_NAMESPACE,
          Endpoint.V1_DELETE_NAMESPACE,
          Endpoint.V1_CREATE_TABLE,
          Endpoint.V1_UPDATE_TABLE,
          Endpoint.V1_DELETE_TABLE,
          Endpoint.V1_RENAME_TABLE);

  private final TargetSettings target;
  private final Catalog catalog;
  private final Supplier<StatusReport> pipeline;
  private final ObjectMapper json =
      new ObjectMapper()
          .setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
          .setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);

  /** Bounds the metadata in memory, and the readers' share of the pipeline's catalog. */
  private final Semaphore permits = new Semaphore(4, true);

  RestCatalogHandler(TargetSettings target, Catalog catalog, Supplier<StatusReport> pipeline) {
    this.target = target;
    this.catalog = catalog;
    this.pipeline = pipeline;
    RESTSerializers.registerAll(json);
  }

  WebResponse handle(WebRequest request) {
    if (!request.isRead()) {
      return WebResponse.error(
          403,
          "ForbiddenException",
          "icewake's catalog is read-only. Change the source database instead, and the tables follow.");
    }
    try {
      if (!permits.tryAcquire(PERMIT_WAIT.toMillis(), TimeUnit.MILLISECONDS)) {
        return unavailable("The catalog is busy. Try again.");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return unavailable("icewake is stopping.");
    }
    try {
      return read(request);
    } catch (NoSuchTableException e) {
      return WebResponse.error(404, "NoSuchTableException", "Table does not exist");
    } catch (NoSuchNamespaceException e) {
      return WebResponse.error(404, "NoSuchNamespaceException", "Namespace does not exist");
    } catch (RuntimeException | JsonProcessingException e) {
      LOG.warn("A reader's request to the catalog failed: {}", CatalogSecrets.problem(e, target));
      return unavailable("The catalog or its store does not answer. icewake's log has the cause.");
    } finally {
      permits.release();
    }
  }

  private WebResponse read(WebRequest request) throws JsonProcessingException {
    if (request.path().equals("/v1/config")) {
      return ok(ConfigResponse.builder().withEndpoints(ENDPOINTS).build());
    }
    if ((request.path() + request.uri().getRawQuery()).contains("%00")) {
      return WebResponse.error(400, "BadRequestException", "A name cannot hold the character NUL.");
    }
    Predicate<String> shown = shownNames();
    if (request.path().equals("/v1/namespaces")) {
      Optional<Namespace> parent =
          request.parameter("parent").map(RESTUtil::namespaceFromQueryParam);
      return ok(namespaces(parent.orElse(Namespace.empty()), shown));
    }
    Matcher resource = RESOURCE.matcher(request.path());
    if (!resource.matches()) {
      return WebResponse.error(
          404, "NotFoundException", "This catalog has namespaces and tables only.");
    }
    Namespace namespace = RESTUtil.decodeNamespace(resource.group(1), SEPARATOR);
    boolean head = request.method().equals("HEAD");
    if (resource.group(3) != null) {
      TableIdentifier table =
          TableIdentifier.of(namespace, RESTUtil.decodeString(resource.group(3)));
      if (!isShown(table, shown)) {
        throw new NoSuchTableException("Not shown");
      }
      if (head) {
        CatalogHandlers.tableExists(catalog, table);
        return WebResponse.empty(204);
      }
      boolean refs = request.parameter("snapshots").filter("refs"::equalsIgnoreCase).isPresent();
      return ok(
          CatalogHandlers.loadTable(catalog, table, refs ? SnapshotMode.REFS : SnapshotMode.ALL));
    }
    require(namespace, shown);
    if (resource.group(2) != null) {
      List<TableIdentifier> all = CatalogHandlers.listTables(catalog, namespace).identifiers();
      List<TableIdentifier> listed = all.stream().filter(table -> isShown(table, shown)).toList();
      return ok(ListTablesResponse.builder().addAll(listed).build());
    }
    return head
        ? WebResponse.empty(204)
        : ok(GetNamespaceResponse.builder().withNamespace(namespace).build());
  }

  private RESTResponse namespaces(Namespace parent, Predicate<String> shown) {
    if (!parent.isEmpty()) {
      require(parent, shown);
    }
    List<Namespace> all =
        catalog instanceof SupportsNamespaces namespaces
            ? CatalogHandlers.listNamespaces(namespaces, parent).namespaces()
            : List.of();
    return ListNamespacesResponse.builder()
        .addAll(all.stream().filter(namespace -> shown.test(namespace + ".")).toList())
        .build();
  }

  private void require(Namespace namespace, Predicate<String> shown) {
    if (!shown.test(namespace + ".")) {
      throw new NoSuchNamespaceException("Not shown");
    }
    if (catalog instanceof SupportsNamespaces namespaces) {
      CatalogHandlers.namespaceExists(namespaces, namespace);
    }
  }

  /** Tests a table's full name, or a namespace's with a dot after it. */
  private Predicate<String> shownNames() {
    if (Catalogs.isEmbedded(target)) {
      return name -> true;
    }
    Set<String> names = new HashSet<>();
    Stream.concat(
            Stream.of(InternalTables.REJECTED_VALUES.toString()),
            // A table that was never published may have been refused for a foreign one in its way.
            pipeline.get().tables().stream()
                .filter(table -> table.snapshotId() != null)
                .map(TableStatus::target))
        .forEach(
            name -> {
              names.add(name);
              for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
                names.add(name.substring(0, dot + 1));
              }
            });
    return names::contains;
  }

  /** A state table has no rows, and would only puzzle a reader. */
  private static boolean isShown(TableIdentifier table, Predicate<String> shown) {
    return shown.test(table.toString())
        && (table.equals(InternalTables.REJECTED_VALUES) || !InternalTables.isReserved(table));
  }

  private WebResponse ok(RESTResponse response) throws JsonProcessingException {
    return WebResponse.of(200, "application/json", json.writeValueAsString(response));
  }

  private static WebResponse unavailable(String message) {
    return WebResponse.error(503, "ServiceUnavailableException", message);
  }
}
