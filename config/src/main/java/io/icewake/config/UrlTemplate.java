package io.icewake.config;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a URL that holds variables. One that stands for a password or an option's value is taken
 * exactly as it is: a private-use character keeps its place while the URL is split and decoded. Any
 * other is a part of the URL's text, so that it can be the whole URL, or a host with its port.
 */
final class UrlTemplate {
  private static final int FIRST_PLACEHOLDER = 0xF0000;
  private static final Pattern PLACEHOLDER = Pattern.compile("[\\x{F0000}-\\x{10FFFF}]");
  private static final Pattern AFTER_USER =
      Pattern.compile("(?i)://[^:]*+:|oracle:(?:thin:|//)[^:/@]*+[:/]");
  private static final Pattern IN_OPTION =
      Pattern.compile(
          "(?is)[?&][\\w.-]++=[^&]*+\\z|^\\s*(?:jdbc:)?(?:sqlserver|mssql):.*;[\\w. -]++=[^;]*+\\z");

  private final List<String> hidden = new ArrayList<>();

  private UrlTemplate() {}

  static DatabaseUrl parse(List<VariableExpander.Piece> pieces) {
    UrlText.checkLength(Math.max(pieces.size(), VariableExpander.join(pieces).length()));
    int lastWithAt = -1;
    for (int at = 0; at < pieces.size(); at++) {
      if (!pieces.get(at).fromVariable() && pieces.get(at).text().contains("@")) {
        lastWithAt = at;
      }
    }
    UrlTemplate template = new UrlTemplate();
    StringBuilder text = new StringBuilder();
    for (int at = 0; at < pieces.size(); at++) {
      VariableExpander.Piece piece = pieces.get(at);
      boolean opaque =
          piece.fromVariable()
              && ((at < lastWithAt && AFTER_USER.matcher(text).find())
                  || IN_OPTION.matcher(text).find());
      text.append(
          opaque
              ? template.hide(piece.text())
              : PLACEHOLDER.matcher(piece.text()).replaceAll(own -> template.hide(own.group())));
    }
    return ConnectorUrlParser.parseAny(text.toString(), template::reveal);
  }

  private String hide(String value) {
    hidden.add(value);
    return Character.toString(FIRST_PLACEHOLDER + hidden.size() - 1);
  }

  private String reveal(String part) {
    return PLACEHOLDER
        .matcher(part)
        .replaceAll(
            found -> {
              int index = found.group().codePointAt(0) - FIRST_PLACEHOLDER;
              return Matcher.quoteReplacement(
                  index < hidden.size() ? hidden.get(index) : found.group());
            });
  }
}
