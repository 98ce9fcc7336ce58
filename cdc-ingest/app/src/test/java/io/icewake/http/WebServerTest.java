package io.icewake.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.Headers;
import io.icewake.catalog.Catalogs;
import io.icewake.config.Secret;
import io.icewake.state.TableCheckpoint;
import io.icewake.testing.HttpTestClient;
import io.icewake.testing.SampleState;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.rest.RESTCatalog;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WebServerTest {
  private static final List<TableCheckpoint> TABLES =
      List.of(SampleState.table("orders", TableCheckpoint.Phase.STREAMING, 100, 1, "7"));
  private static final String ORDERS = "/v1/namespaces/public/tables/orders";
  private static final List<String> PATHS =
      List.of(
          "/",
          "/status.js",
          "/status.json",
          "/metrics",
          "/health",
          "/v1/config",
          "/v1/namespaces",
          ORDERS);

  @TempDir Path folder;
  private WebServerFixture served;

  @AfterEach
  void stop() {
    if (served != null) {
      served.close();
    }
  }

  @Test
  void withATokenEveryRouteThatShowsAnythingNeedsIt() {
    HttpTestClient port = serve("", ", token: 'open:sesame'");
    String basic = Base64.getEncoder().encodeToString("anyone:open:sesame".getBytes(UTF_8));

    for (String path : PATHS) {
      for (String wrong :
          List.of(
              "X: y",
              "Authorization: Bearer open",
              "Authorization: Basic !",
              "Authorization: open:sesame")) {
        assertThat(port.get(path, wrong).status()).as(path).isEqualTo(401);
      }
      assertThat(port.get(path, "Authorization: Basic " + basic).status()).as(path).isEqualTo(200);
      HttpTestClient.Answer answer = port.get(path, "Authorization: Bearer open:sesame");
      assertThat(answer.status()).as(path).isEqualTo(200);
      assertThat(answer.head())
          .contains("content-security-policy: default-src 'none'", "nosniff")
          .doesNotContain("unsafe", "access-control");
      assertThat(answer.body()).doesNotContain("sesame", "hunter2");
    }
    assertThat(port.get("/").head()).contains("www-authenticate: basic");
    assertThat(WebRoutes.PROBES)
        .allSatisfy(
            probe ->
                assertThat(port.get(probe)).extracting("status", "body").containsExactly(200, ""));
  }

  @Test
  void foreignHostsAndOriginsAreRefused() {
    HttpTestClient port = serve("", ", hosts: [Lake.example]");

    for (String path : PATHS) {
      for (String header :
          List.of(
              "Host: other.example",
              "Host: localhost.other.example",
              "Host: 192.0.2.1",
              "Host: ",
              "Origin: http://other.example",
              "Origin: null",
              "Origin: http://127.0.0.1:1")) {
        assertThat(port.get(path, header).status()).as("%s %s", path, header).isEqualTo(403);
      }
    }
    assertThat(port.get("/", "Host: other.example").body()).contains("http.hosts");
    for (String header :
        List.of(
            "Host: localhost:9000",
            "Host: [::1]:1",
            "Host: lake.EXAMPLE",
            "Origin: " + port.url())) {
      assertThat(port.get("/", header).status()).as(header).isEqualTo(200);
    }
  }

  @Test
  void onAnotherAddressAnyAddressIsItsOwnButNotAnyName() {
    RequestGuard guard = new RequestGuard(Optional.of(new Secret("t")), Set.of("etl1"), true);

    assertThat(Stream.of("192.0.2.1:8181", "[2001:db8::1]", "etl1:8181", "other.example"))
        .map(
            host -> {
              Headers headers = new Headers();
              headers.add("Host", host);
              headers.add("Authorization", "Bearer t");
              return guard
                  .refusal(new WebRequest("GET", URI.create("/"), headers))
                  .map(WebResponse::status)
                  .orElse(200);
            })
        .containsExactly(200, 200, 200, 403);
  }

  @Test
  void anOversizedRequestIsRefusedAtOnce() {
    HttpTestClient port = serve("", "");

    assertThat(port.get("/", "Cookie: " + "x".repeat(30_000)).status()).isEqualTo(200);
    assertThat(port.get("/", "Cookie: " + "x".repeat(40_000)).status()).isEqualTo(431);
    assertThat(port.get("/" + "x".repeat(40_000)).status()).isEqualTo(431);
    assertThat(port.send("POST", ORDERS, "Content-Length: 10000000000").status()).isEqualTo(413);
    assertThatThrownBy(() -> port.get("/", "Cookie: " + "x".repeat(200_000)))
        .isInstanceOf(UncheckedIOException.class);
    assertThat(port.get("/health").status()).isEqualTo(200);
  }

  @Test
  void aClientThatStallsIsDroppedAndDelaysNoOther() throws IOException {
    HttpTestClient port = serve("", "");

    try (Socket inHead = port.connect();
        Socket inBody = port.connect()) {
      inHead.getOutputStream().write("GET / HTTP/1.1\r\nHost: loc".getBytes(UTF_8));
      inBody
          .getOutputStream()
          .write("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n".getBytes(UTF_8));
      assertThat(port.get("/health").status()).isEqualTo(200);
      assertThat(inHead.getInputStream().readAllBytes()).isEmpty();
      assertThat(new String(inBody.getInputStream().readAllBytes(), UTF_8))
          .startsWith("HTTP/1.1 405");
    }
  }

  @Test
  void icebergsClientReadsAndIsToldWhyItCannotWrite() throws IOException {
    HttpTestClient port = serve("", "");
    served.create("a.b.deep");
    TableIdentifier orders = TableIdentifier.parse("public.orders");

    try (RESTCatalog client = new RESTCatalog()) {
      client.initialize("lake", Map.of("uri", port.url(), "snapshot-loading-mode", "refs"));
      assertThat(client.listNamespaces())
          .map(Namespace::toString)
          .containsExactlyInAnyOrder("a", "icewake", "public");
      assertThat(client.listNamespaces(Namespace.of("a"))).containsExactly(Namespace.of("a", "b"));
      assertThat(client.listTables(Namespace.of("a", "b")))
          .containsExactly(TableIdentifier.parse("a.b.deep"));
      assertThat(client.listTables(Namespace.of("icewake"))).isEmpty();
      assertThat(client.loadTable(orders).uuid())
          .isEqualTo(served.catalog.loadTable(orders).uuid());
      assertThat(client.tableExists(TableIdentifier.parse("public.none"))).isFalse();
      assertThat(client.namespaceExists(Namespace.of("none"))).isFalse();
      List<Runnable> writes =
          List.of(
              () -> client.dropTable(orders),
              () -> client.createNamespace(Namespace.of("more")),
              () -> client.loadTable(orders).updateProperties().set("a", "b").commit());
      assertThat(writes)
          .allSatisfy(
              write ->
                  assertThatThrownBy(write::run)
                      .isInstanceOf(ForbiddenException.class)
                      .hasMessageContaining("read-only"));
    }
    assertThat(served.catalog.loadTable(orders).properties()).doesNotContainKey("a");
    assertThat(
            Stream.of(
                "/v1/namespaces/a%00",
                "/v1/namespaces/a%1F/tables/x", "/v1/namespaces/public/views", "/../pom.xml"))
        .map(path -> port.get(path).status())
        .containsExactly(400, 404, 404, 404);
  }

  @Test
  void ofAnotherCatalogOnlyThePipelinesTablesAreShownAndNoCredential() {
    HttpTestClient port =
        serve(
            ", catalog: {type: jdbc, uri: 'jdbc:sqlite:%s/own.db', jdbc.password: hunter2, s3.secret-access-key: hunter2}"
                .formatted(folder),
            "");
    served.create("public.salaries");
    served.create("hr.people");

    assertThat(PATHS)
        .allSatisfy(path -> assertThat(port.get(path).body()).doesNotContain("hunter2", "\"hr\""));
    assertThat(port.get(ORDERS).json().has("metadata")).isTrue();
    assertThat(port.get("/v1/namespaces/public/tables").json().findValuesAsText("name"))
        .containsExactly("orders");
    assertThat(
            Stream.of(
                "public/tables/salaries",
                "hr/tables/people",
                "hr/tables",
                "hr",
                "icewake/tables/state_shop"))
        .allMatch(path -> port.get("/v1/namespaces/" + path).status() == 404);

    Catalogs.close(served.catalog);
    assertThat(port.get(ORDERS).status()).isEqualTo(503);
    assertThat(port.get(ORDERS).body()).contains("log has the cause").doesNotContain("own.db");
  }

  private HttpTestClient serve(String target, String http) {
    served = new WebServerFixture(folder, target, http, TABLES);
    served.create("public.orders");
    return served.port;
  }
}
