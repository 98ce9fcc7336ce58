package io.icewake.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** A client of icewake's HTTP port. Unlike the JDK's, it sends any header as it is given. */
public record HttpTestClient(String url) {
  public record Answer(int status, String head, String body) {
    public JsonNode json() {
      try {
        return new ObjectMapper().readTree(body);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  public Answer get(String path, String... headers) {
    return send("GET", path, headers);
  }

  public Answer send(String method, String path, String... headers) {
    List<String> lines =
        new ArrayList<>(List.of(method + " " + path + " HTTP/1.1", "Connection: close"));
    lines.addAll(List.of(headers));
    if (lines.stream().noneMatch(line -> line.startsWith("Host:"))) {
      lines.add("Host: " + URI.create(url).getAuthority());
    }
    try (Socket socket = connect()) {
      socket.getOutputStream().write((String.join("\r\n", lines) + "\r\n\r\n").getBytes(UTF_8));
      socket.shutdownOutput();
      String[] parts =
          new String(socket.getInputStream().readAllBytes(), UTF_8).split("\r\n\r\n", 2);
      if (parts.length < 2) {
        throw new IOException("The server closed the connection");
      }
      return new Answer(
          Integer.parseInt(parts[0].split(" ")[1]), parts[0].toLowerCase(Locale.ROOT), parts[1]);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Socket connect() throws IOException {
    Socket socket = new Socket(URI.create(url).getHost(), URI.create(url).getPort());
    socket.setSoTimeout(120_000);
    return socket;
  }

  /** The value of a series whose line starts with this name and has these labels; else NaN. */
  public static double metric(String scrape, String name, String... labels) {
    return scrape
        .lines()
        .filter(line -> line.startsWith(name + "{") && Stream.of(labels).allMatch(line::contains))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
        .findAny()
        .orElse(Double.NaN);
  }
}
