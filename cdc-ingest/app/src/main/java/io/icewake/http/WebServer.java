package io.icewake.http;

import static io.icewake.app.AppErrorCode.HTTP_PORT_UNUSABLE;
import static io.icewake.failure.StandardErrorCode.INTERNAL_ERROR;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Map.entry;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.icewake.config.HttpSettings;
import io.icewake.config.Settings;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.monitor.PipelineMonitor;
import io.icewake.state.PipelineOwner;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.catalog.Catalog;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The JDK's HTTP server, with limits, in front of {@link WebRoutes}. */
public final class WebServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WebServer.class);
  private static final int THREADS = 64;
  private static final int CONNECTIONS = 256;

  /**
   * The JDK reads these once, and has no other way to set them. It drops a client that exceeds one.
   */
  private static final Map<String, Object> LIMITS =
      Map.ofEntries(
          entry("jdk.httpserver.maxConnections", CONNECTIONS),
          entry("sun.net.httpserver.maxIdleConnections", CONNECTIONS / 2),
          entry("sun.net.httpserver.maxReqTime", 10),
          entry("sun.net.httpserver.maxRspTime", 60),
          // Above RequestGuard's limit, so that a client is mostly told what was wrong.
          entry("sun.net.httpserver.maxReqHeaderSize", 4 * RequestGuard.MAX_HEAD_BYTES),
          entry("sun.net.httpserver.drainAmount", RequestGuard.MAX_BODY_BYTES),
          // Otherwise each small response waits 40 ms for the acknowledgement of its headers.
          entry("sun.net.httpserver.nodelay", true));

  private static final Map<String, String> HEADERS =
      Map.ofEntries(
          entry(
              "Content-Security-Policy",
              "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
                  + " base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"),
          entry("X-Content-Type-Options", "nosniff"),
          entry("Cross-Origin-Resource-Policy", "same-origin"),
          entry("Referrer-Policy", "no-referrer"),
          entry("Cache-Control", "no-store"));

  private final HttpServer server;
  private final String host;
  private final RequestGuard guard;
  private final WebRoutes routes;

  /** Its queue holds at most one request for each connection. */
  private final ThreadPoolExecutor pool =
      new ThreadPoolExecutor(
          THREADS,
          THREADS,
          5,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          work -> new Thread(work, "icewake-http"));

  /**
   * Starts to listen at {@code http.listen}, which must not be off.
   *
   * @throws SetupException if it cannot
   */
  public WebServer(Settings settings, Catalog catalog, PipelineMonitor monitor) {
    HttpSettings http = settings.http();
    InetSocketAddress listen = http.listen().orElseThrow();
    server = bind(listen);
    host = listen.getHostString();
    boolean exposed = !server.getAddress().getAddress().isLoopbackAddress();
    Set<String> names = new HashSet<>(http.hosts());
    names.add(host.toLowerCase(Locale.ROOT));
    if (exposed) {
      if (http.token().isEmpty()) {
        server.stop(0);
        throw new SetupException(
            HTTP_PORT_UNUSABLE,
            "%s is not a loopback address on this machine.".formatted(host),
            "Set http.listen to 127.0.0.1, or set http.token.");
      }
      names.add(PipelineOwner.hostName().toLowerCase(Locale.ROOT));
    }
    guard = new RequestGuard(http.token(), names, exposed);
    routes = new WebRoutes(settings, catalog, monitor);
    pool.allowCoreThreadTimeOut(true);
    server.setExecutor(pool);
    server.createContext("/", this::serve);
    server.start();
  }

  /** Where a client reaches a server that listens there, with no slash at the end. */
  public static String url(String host, int port) {
    String name = host.matches("[0.:]+") ? PipelineOwner.hostName() : host;
    return "http://%s:%d".formatted(name.contains(":") ? "[" + name + "]" : name, port);
  }

  public String url() {
    return url(host, server.getAddress().getPort());
  }

  @Override
  public void close() {
    server.stop(0);
    pool.shutdown();
  }

  @SuppressWarnings("AddressSelection") // A server listens at one address.
  private static HttpServer bind(InetSocketAddress listen) {
    LIMITS.forEach((key, value) -> System.getProperties().putIfAbsent(key, value.toString()));
    try {
      return HttpServer.create(
          new InetSocketAddress(listen.getHostString(), listen.getPort()), CONNECTIONS);
    } catch (IOException e) {
      String fix =
          String.valueOf(e.getMessage()).contains("in use")
              ? "Stop the program that has that port, or set http.listen to another port, or to off."
              : "Set http.listen to an address of this machine and a free port above 1023, or to off.";
      throw new SetupException(
          HTTP_PORT_UNUSABLE,
          "Cannot listen on port %d of %s: %s."
              .formatted(listen.getPort(), listen.getHostString(), e.getMessage()),
          fix,
          e);
    }
  }

  private void serve(HttpExchange exchange) throws IOException {
    try (exchange) {
      WebRequest request =
          new WebRequest(
              exchange.getRequestMethod(), exchange.getRequestURI(), exchange.getRequestHeaders());
      WebResponse response = handle(request);
      HEADERS.forEach(exchange.getResponseHeaders()::set);
      response.headers().forEach(exchange.getResponseHeaders()::set);
      byte[] body = request.method().equals("HEAD") ? new byte[0] : response.body().getBytes(UTF_8);
      exchange.sendResponseHeaders(response.status(), body.length == 0 ? -1 : body.length);
      if (body.length > 0) {
        try (OutputStream out = exchange.getResponseBody()) {
          out.write(body);
        }
      }
    }
  }

  private WebResponse handle(WebRequest request) {
    try {
      return guard.refusal(request).orElseGet(() -> routes.handle(request));
    } catch (RuntimeException e) {
      LOG.error(
          "{}",
          new Problem(INTERNAL_ERROR, "An HTTP request failed, which is a bug in icewake", ""),
          e);
      return WebResponse.error(
          500, "ServiceFailureException", "This is a bug in icewake. Its log has the cause.");
    }
  }
}
