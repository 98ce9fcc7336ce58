package io.icewake.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import java.net.URI;
import java.net.URLDecoder;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** The head of a request. No route reads a body. */
record WebRequest(String method, URI uri, Headers headers) {
  /** Still percent-encoded. */
  String path() {
    return Objects.requireNonNullElse(uri.getRawPath(), "");
  }

  boolean isRead() {
    return method.equals("GET") || method.equals("HEAD");
  }

  boolean isForCatalog() {
    return path().startsWith("/v1/");
  }

  List<String> header(String name) {
    return headers.getOrDefault(name, List.of());
  }

  Optional<String> parameter(String name) {
    return Stream.of(Objects.requireNonNullElse(uri.getRawQuery(), "").split("&"))
        .filter(pair -> pair.startsWith(name + "="))
        .map(pair -> URLDecoder.decode(pair.substring(name.length() + 1), UTF_8))
        .filter(value -> !value.isEmpty())
        .findFirst();
  }
}
