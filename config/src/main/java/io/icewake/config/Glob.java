package io.icewake.config;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A pattern over {@code schema.table}. {@code *} is any run of characters, dots included, and
 * {@code ?} is one character. A backslash makes the next character literal. Case matters.
 *
 * @param renamed the tables that it matched before the source renamed them: by the present name of
 *     each, its earlier ones in order
 */
public record Glob(String pattern, Map<String, List<String>> renamed) {
  static final String LACKS_SCHEMA = "matches no table, since it has no schema.";
  static final String ADD_SCHEMA = "Write schema.table, such as public.orders.";

  private static final int ANY_RUN = -1;
  private static final int ANY_ONE = -2;

  public Glob(String pattern) {
    this(pattern, Map.of());
  }

  public boolean matches(String schema, String table) {
    String name = schema + "." + table;
    return renamed.containsKey(name) || spells(name);
  }

  /** Whether the pattern itself matches a {@code schema.table}. */
  boolean spells(String name) {
    return matchesText(name.codePoints().toArray());
  }

  Glob alsoMatching(String name, List<String> earlier) {
    Map<String, List<String>> more = new HashMap<>(renamed);
    more.put(name, earlier);
    return new Glob(pattern, Map.copyOf(more));
  }

  /** Whether this matches the one table that an exact pattern names. */
  boolean covers(Glob exact) {
    return matchesText(exact.tokens());
  }

  /** The same pattern for {@link java.util.regex.Pattern#DOTALL}. It has no comma or space. */
  String regex() {
    List<StringBuilder> runs = new ArrayList<>(List.of(new StringBuilder()));
    for (int token : tokens()) {
      StringBuilder run = runs.get(runs.size() - 1);
      if (token == ANY_RUN) {
        runs.add(new StringBuilder());
      } else if (token == ANY_ONE) {
        run.append('.');
      } else {
        boolean plain = token < 128 && (Character.isLetterOrDigit(token) || token == '_');
        run.append(plain ? Character.toString(token) : "\\x{%x}".formatted(token));
      }
    }
    StringBuilder regex = runs.get(0);
    for (int at = 1; at < runs.size(); at++) {
      // As in matchesText, only the last star is ever retried.
      regex.append((at < runs.size() - 1 ? "(?>.*?%s)" : ".*%s").formatted(runs.get(at)));
    }
    return regex.toString();
  }

  boolean lacksSchema() {
    return isExact() && !pattern.contains(".");
  }

  private boolean matchesText(int[] text) {
    int[] tokens = tokens();
    int token = 0;
    int at = 0;
    // Only the latest star is ever retried, which keeps many stars from taking exponential time.
    int star = -1;
    int starAt = 0;
    while (at < text.length) {
      if (token < tokens.length && tokens[token] == ANY_RUN) {
        star = token++;
        starAt = at;
      } else if (token < tokens.length && (tokens[token] == ANY_ONE || tokens[token] == text[at])) {
        token++;
        at++;
      } else if (star >= 0) {
        token = star + 1;
        at = ++starAt;
      } else {
        return false;
      }
    }
    while (token < tokens.length && tokens[token] == ANY_RUN) {
      token++;
    }
    return token == tokens.length;
  }

  /** Whether the pattern has no wildcard, and so names one table. */
  public boolean isExact() {
    return Arrays.stream(tokens()).allMatch(token -> token >= 0);
  }

  private int[] tokens() {
    int[] points = pattern.codePoints().toArray();
    int count = 0;
    int at = 0;
    while (at < points.length) {
      int point = points[at++];
      points[count++] =
          switch (point) {
            case '*' -> ANY_RUN;
            case '?' -> ANY_ONE;
            case '\\' -> at < points.length ? points[at++] : point;
            default -> point;
          };
    }
    return Arrays.copyOf(points, count);
  }

  @Override
  public String toString() {
    return pattern;
  }
}
