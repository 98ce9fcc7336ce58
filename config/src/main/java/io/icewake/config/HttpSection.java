package io.icewake.config;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the {@code http} section. It looks no name up. */
final class HttpSection {
  private static final String DEFAULT_HOST = "127.0.0.1";
  private static final int DEFAULT_PORT = 8181;
  private static final Pattern OFF = Pattern.compile("(?i)off|false|no|none|disabled");
  private static final Pattern ADDRESS =
      Pattern.compile(
          "(?i)(?:http://)?(?:\\[([0-9a-f]*:[0-9a-f:.]+)]|([\\w.-]+))(?::([0-9]{1,5}))?/?");
  private static final Pattern LOOPBACK =
      Pattern.compile(
          "(?i)localhost|127(\\.(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])){3}|::1|(0{1,4}:){7}0{0,3}1");

  private HttpSection() {}

  static HttpSettings read(Setting http) {
    Optional<InetSocketAddress> listen =
        http.at("listen")
            .value(HttpSection::address)
            .orElse(Optional.of(InetSocketAddress.createUnresolved(DEFAULT_HOST, DEFAULT_PORT)));
    Setting tokenSetting = http.at("token");
    Optional<String> token = tokenSetting.text().map(String::strip).filter(text -> !text.isEmpty());
    if (token.isPresent() && !token.get().matches("\\p{Graph}+")) {
      tokenSetting.fault("cannot go in an HTTP header.", "Use ASCII with no spaces.");
    }
    if (token.isEmpty()
        && listen.isPresent()
        && !LOOPBACK.matcher(listen.get().getHostString()).matches()) {
      tokenSetting.missing(
          "is required, since other machines can reach http.listen.",
          "Set it to a long random text, or listen on 127.0.0.1.");
    }
    List<String> hosts = http.at("hosts").list(HttpSection::hostName).orElse(List.of());
    return new HttpSettings(listen, token.map(Secret::new), hosts);
  }

  private static String hostName(String text) {
    if (!text.matches("[\\w.-]+")) {
      throw new InvalidValueException(
          "is not a host name.",
          "Write it with no scheme, port or wildcard, as in icewake.example.com.");
    }
    return text.toLowerCase(Locale.ROOT);
  }

  private static Optional<InetSocketAddress> address(String text) {
    if (OFF.matcher(text).matches()) {
      return Optional.empty();
    }
    Matcher address = ADDRESS.matcher(text.matches("[0-9]+") ? DEFAULT_HOST + ":" + text : text);
    if (!address.matches() || text.matches("(?i)on|true|yes")) {
      throw new InvalidValueException(
          "is not an address.",
          "Write 127.0.0.1:8181 for this machine, 0.0.0.0:8181 for all, or off.");
    }
    int port = address.group(3) == null ? DEFAULT_PORT : Integer.parseInt(address.group(3));
    if (port > 65535) {
      throw new InvalidValueException("has a port that is too high.", "Use 65535 at most.");
    }
    String host = address.group(1) == null ? address.group(2) : address.group(1);
    return Optional.of(InetSocketAddress.createUnresolved(host, port));
  }
}
