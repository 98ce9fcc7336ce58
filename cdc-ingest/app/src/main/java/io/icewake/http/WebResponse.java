package io.icewake.http;

import io.icewake.text.Json;
import java.util.HashMap;
import java.util.Map;

/** A response, whole, and in UTF-8. */
record WebResponse(int status, Map<String, String> headers, String body) {
  /** An error in the form of Iceberg's REST protocol, whose clients then show the message. */
  private record Failure(String message, String type, int code) {}

  static WebResponse of(int status, String type, String body) {
    return new WebResponse(status, Map.of("Content-Type", type + "; charset=utf-8"), body);
  }

  static WebResponse empty(int status) {
    return new WebResponse(status, Map.of(), "");
  }

  static WebResponse json(int status, Object value) {
    return of(status, "application/json", Json.write(value));
  }

  static WebResponse error(int status, String type, String message) {
    return json(status, Map.of("error", new Failure(message, type, status)));
  }

  WebResponse with(String header, String value) {
    Map<String, String> all = new HashMap<>(headers);
    all.put(header, value);
    return new WebResponse(status, all, body);
  }
}
