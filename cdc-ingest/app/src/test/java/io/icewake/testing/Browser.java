package io.icewake.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.security.auth.module.UnixSystem;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** One tab of real, headless Chromium, driven through its DevTools protocol. */
public final class Browser implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final BlockingQueue<JsonNode> replies = new LinkedBlockingQueue<>();
  private final List<String> errors = new CopyOnWriteArrayList<>();
  private final Process process;
  private WebSocket tab;

  /** Starts it with a new profile in this folder. */
  public Browser(Path folder) throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(
                program(),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--disable-dev-shm-usage",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--window-size=1280,1000",
                "--remote-debugging-port=0",
                "--user-data-dir=" + folder));
    if (new UnixSystem().getUid() == 0) {
      command.add("--no-sandbox");
    }
    command.add("about:blank");
    process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("log").toFile())
            .start();
    try {
      Path portFile = folder.resolve("DevToolsActivePort");
      await(
          "Chromium to start",
          () -> Files.exists(portFile) && Files.readAllLines(portFile).size() > 1);
      URI create =
          URI.create("http://127.0.0.1:" + Files.readAllLines(portFile).get(0) + "/json/new");
      HttpClient client = HttpClient.newHttpClient();
      String made =
          client
              .send(
                  HttpRequest.newBuilder(create)
                      .PUT(HttpRequest.BodyPublishers.noBody())
                      .timeout(PATIENCE)
                      .build(),
                  HttpResponse.BodyHandlers.ofString())
              .body();
      tab =
          client
              .newWebSocketBuilder()
              .buildAsync(
                  URI.create(JSON.readTree(made).get("webSocketDebuggerUrl").asText()),
                  new Messages())
              .join();
      call("Runtime.enable", Map.of());
      call("Log.enable", Map.of());
    } catch (Exception | AssertionError e) {
      close();
      throw e;
    }
  }

  public void open(String url) throws Exception {
    call("Page.navigate", Map.of("url", url));
  }

  public void prefer(String colorScheme) throws Exception {
    call(
        "Emulation.setEmulatedMedia",
        Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", colorScheme))));
  }

  public JsonNode evaluate(String script) throws Exception {
    return call("Runtime.evaluate", Map.of("expression", script, "returnByValue", true))
        .at("/result/value");
  }

  /** The text of each element that matches. */
  public List<String> texts(String selector) throws Exception {
    List<String> texts = new ArrayList<>();
    evaluate(
            "[...document.querySelectorAll(%s)].map(found => found.textContent)"
                .formatted(JSON.writeValueAsString(selector)))
        .forEach(text -> texts.add(text.asText()));
    return texts;
  }

  public void awaitText(String selector, String text) throws Exception {
    await(
        "'" + text + "' in " + selector,
        () -> texts(selector).stream().anyMatch(found -> found.contains(text)));
  }

  public void click(String selector) throws Exception {
    evaluate("document.querySelector(%s).click()".formatted(JSON.writeValueAsString(selector)));
  }

  public void type(String selector, String text) throws Exception {
    evaluate("document.querySelector(%s).focus()".formatted(JSON.writeValueAsString(selector)));
    call("Input.insertText", Map.of("text", text));
  }

  /** Uncaught exceptions, failed loads, and whatever a Content-Security-Policy has blocked. */
  public List<String> errors() {
    return List.copyOf(errors);
  }

  @Override
  public void close() {
    List<ProcessHandle> children = process.descendants().toList();
    if (tab == null) {
      process.destroy();
    } else {
      // After a signal it would leave a folder in the temporary one.
      tab.sendText("{\"id\": 2, \"method\": \"Browser.close\"}", true);
    }
    process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join().destroyForcibly();
    children.forEach(ProcessHandle::destroyForcibly);
  }

  private JsonNode call(String method, Map<String, Object> parameters) throws Exception {
    tab.sendText(
            JSON.writeValueAsString(Map.of("id", 1, "method", method, "params", parameters)), true)
        .join();
    JsonNode reply = replies.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    if (reply == null || reply.at("/result").has("exceptionDetails")) {
      throw new AssertionError(method + " " + parameters + " gave " + reply);
    }
    return reply.path("result");
  }

  private void await(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.call()) {
      if (process.waitFor(100, TimeUnit.MILLISECONDS) || System.nanoTime() > deadline) {
        throw new AssertionError("Waited in vain for " + what + ". Errors: " + errors);
      }
    }
  }

  private static String program() {
    return Stream.of("chromium", "chromium-browser", "google-chrome")
        .flatMap(
            name ->
                Stream.of(System.getenv("PATH").split(File.pathSeparator))
                    .map(folder -> Path.of(folder, name)))
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(() -> Tools.missing("Chromium"))
        .toString();
  }

  private final class Messages implements WebSocket.Listener {
    private final StringBuilder text = new StringBuilder();

    @Override
    public CompletionStage<?> onText(WebSocket socket, CharSequence part, boolean last) {
      text.append(part);
      if (last) {
        take(text.toString());
        text.setLength(0);
      }
      socket.request(1);
      return null;
    }

    private void take(String json) {
      try {
        JsonNode message = JSON.readTree(json);
        if (message.has("id")) {
          replies.add(message);
        } else if (message.path("method").asText().equals("Runtime.exceptionThrown")
            || message.at("/params/entry/level").asText().equals("error")) {
          errors.add(json);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
