package io.icewake.mysql.types;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.connection.MysqlSql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Compares text as the server would, by the weights that the server gives it. For any thread.
 *
 * <p>A collation may weigh two letters as one, or weigh at several levels, so in general the server
 * is asked about each whole text. The common ones do neither with ASCII, and for such text the
 * weights of its single characters serve.
 */
public final class MysqlCollations {
  private static final Pattern WEIGHS_ASCII_BY_CHARACTER =
      Pattern.compile(
          "[a-z0-9]+_(general_ci|general_nopad_ci|swedish_ci|unicode_ci|unicode_520_ci|0900_ai_ci|uca1400_ai_ci)");
  private static final int TEXTS_PER_QUERY = 250;

  private final SharedConnection session;
  private final Map<String, Collation> known = new ConcurrentHashMap<>();

  /**
   * One collation.
   *
   * @param pads whether spaces at the end do not count
   * @param ascii the weights of the printable characters, from the space on
   */
  private record Collation(boolean pads, List<String> ascii) {}

  public MysqlCollations(SharedConnection session) {
    this.session = session;
  }

  /** For each text, one that equals another's exactly if the collation takes the two as equal. */
  public List<Object> weights(String name, List<String> texts) {
    Collation collation = known.computeIfAbsent(name, this::describe);
    List<String> trimmed = texts.stream().map(text -> trim(collation, text, " ")).toList();
    if (name.endsWith("_bin")) {
      return List.copyOf(trimmed);
    }
    boolean byCharacter = WEIGHS_ASCII_BY_CHARACTER.matcher(name).matches();
    List<String> unknown =
        trimmed.stream().filter(text -> !byCharacter || !isAscii(text)).distinct().toList();
    Map<String, String> asked = new HashMap<>();
    for (int from = 0; from < unknown.size(); from += TEXTS_PER_QUERY) {
      List<String> some = unknown.subList(from, Math.min(unknown.size(), from + TEXTS_PER_QUERY));
      List<String> answers = ask(name, some);
      IntStream.range(0, some.size()).forEach(i -> asked.put(some.get(i), answers.get(i)));
    }
    List<Object> weights = new ArrayList<>(texts.size());
    for (String text : trimmed) {
      String weight = asked.get(text);
      // Other characters, such as a no-break space, may weigh as much as the padding.
      weights.add(
          weight == null
              ? weigh(collation, text)
              : trim(collation, weight, collation.ascii.get(0)));
    }
    return weights;
  }

  private static boolean isAscii(String text) {
    return text.chars().allMatch(letter -> letter >= ' ' && letter <= '~');
  }

  private static String weigh(Collation collation, String ascii) {
    StringBuilder weight = new StringBuilder();
    ascii.chars().forEach(letter -> weight.append(collation.ascii.get(letter - ' ')));
    return weight.toString();
  }

  private static String trim(Collation collation, String text, String padding) {
    int end = text.length();
    while (collation.pads
        && !padding.isEmpty()
        && text.startsWith(padding, end - padding.length())) {
      end -= padding.length();
    }
    return text.substring(0, end);
  }

  private Collation describe(String name) {
    String sql = "SELECT %1$s = %1$s".formatted(parameter(name));
    SharedConnection.Work<Boolean> test = connection -> Queries.isTrue(connection, sql, "a", "a ");
    boolean pads = session.call("look up the collation " + name, test);
    return new Collation(
        pads, ask(name, IntStream.rangeClosed(' ', '~').mapToObj(Character::toString).toList()));
  }

  private List<String> ask(String name, List<String> texts) {
    String weight = "HEX(WEIGHT_STRING(%s))".formatted(parameter(name));
    String sql = "SELECT " + String.join(", ", Collections.nCopies(texts.size(), weight));
    Queries.RowReader<List<String>> reader =
        row -> {
          List<String> weights = new ArrayList<>();
          for (int column = 1; column <= texts.size(); column++) {
            weights.add(row.getString(column));
          }
          return weights;
        };
    return session.call(
        "compare text in the collation " + name,
        connection -> Queries.one(connection, sql, reader, texts.toArray()));
  }

  private static String parameter(String collation) {
    return "(CONVERT(? USING %s) COLLATE %s)"
        .formatted(MysqlSql.identifier(collation.split("_", 2)[0]), MysqlSql.identifier(collation));
  }
}
