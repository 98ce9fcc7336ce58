package io.icewake.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.config.Secret;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Decides whether a request may reach a route.
 *
 * @param names by which clients know the server, in lower case, beside the loopback ones
 * @param anyAddress whether other machines reach it, perhaps by an address that it does not know
 */
record RequestGuard(Optional<Secret> token, Set<String> names, boolean anyAddress) {
  static final int MAX_HEAD_BYTES = 32 << 10;
  static final int MAX_BODY_BYTES = 1 << 20;

  private static final Pattern AUTHORITY =
      Pattern.compile("(\\[[0-9a-f:.]+]|[\\w.-]+)(:[0-9]{1,5})?");
  private static final Pattern LOOPBACK =
      Pattern.compile("localhost|127(\\.[0-9]{1,3}){3}|\\[(::1|(0:){7}1)]");

  /** Unlike a name, an address cannot be pointed at this machine by someone else's DNS. */
  private static final Pattern ADDRESS = Pattern.compile("[0-9]{1,3}(\\.[0-9]{1,3}){3}|\\[.*]");

  RequestGuard {
    names = Set.copyOf(names);
  }

  Optional<WebResponse> refusal(WebRequest request) {
    if (headBytes(request) > MAX_HEAD_BYTES) {
      return refuse(431, "BadRequestException", "The request's address and headers exceed 32 KiB.");
    }
    if (request.header("Content-Length").stream().anyMatch(RequestGuard::isTooLong)) {
      return refuse(
          413,
          "BadRequestException",
          "The request's body exceeds 1 MiB. This server is read-only, and needs none.");
    }
    List<String> hosts = request.header("Host");
    if (hosts.size() != 1 || !isOwn(hosts.get(0))) {
      return refuse(
          403,
          "ForbiddenException",
          "This server is not known by that host name. If it should be, add the name to http.hosts.");
    }
    if (!request.header("Origin").stream()
        .allMatch(origin -> origin.replaceFirst("^https?://", "").equalsIgnoreCase(hosts.get(0)))) {
      return refuse(403, "ForbiddenException", "Requests from other web sites are refused.");
    }
    if (token.isPresent()
        && !WebRoutes.PROBES.contains(request.path())
        && !offered(request).equals(token)) {
      String fix =
          "Give icewake's http.token as a bearer token, or as the password with any user name.";
      // A browser asks its user for a password only if the scheme is Basic.
      String scheme = request.isForCatalog() ? "Bearer" : "Basic";
      return refuse(401, "NotAuthorizedException", fix)
          .map(refusal -> refusal.with("WWW-Authenticate", scheme + " realm=\"icewake\""));
    }
    return Optional.empty();
  }

  private boolean isOwn(String authority) {
    Matcher parts = AUTHORITY.matcher(authority.toLowerCase(Locale.ROOT));
    if (!parts.matches()) {
      return false;
    }
    // Any port, since a tunnel or a container may map it.
    String host = parts.group(1);
    return LOOPBACK.matcher(host).matches()
        || names.contains(host)
        || (anyAddress && ADDRESS.matcher(host).matches());
  }

  /** A {@link Secret}, since those are compared in constant time. */
  private static Optional<Secret> offered(WebRequest request) {
    String[] words = String.join(",", request.header("Authorization")).split(" +", 2);
    if (words.length == 2 && words[0].equalsIgnoreCase("Bearer")) {
      return Optional.of(new Secret(words[1]));
    }
    if (words.length == 2 && words[0].equalsIgnoreCase("Basic")) {
      try {
        String login = new String(Base64.getDecoder().decode(words[1]), UTF_8);
        return Optional.of(new Secret(login.substring(login.indexOf(':') + 1)));
      } catch (IllegalArgumentException notBase64) {
        return Optional.empty();
      }
    }
    return Optional.empty();
  }

  private static int headBytes(WebRequest request) {
    int bytes = request.uri().toString().length();
    for (Map.Entry<String, List<String>> header : request.headers().entrySet()) {
      for (String value : header.getValue()) {
        bytes += header.getKey().length() + value.length();
      }
    }
    return bytes;
  }

  private static boolean isTooLong(String length) {
    return !length.matches("[0-9]{1,9}") || Integer.parseInt(length) > MAX_BODY_BYTES;
  }

  private static Optional<WebResponse> refuse(int status, String type, String message) {
    return Optional.of(WebResponse.error(status, type, message));
  }
}
