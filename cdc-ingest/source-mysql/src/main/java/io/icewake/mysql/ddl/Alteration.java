package io.icewake.mysql.ddl;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What one ALTER TABLE made of a table.
 *
 * <p>As in the server, DROP, CHANGE and RENAME name the columns from before the statement, and
 * AFTER names those from after it. Columns are added and moved last, in the statement's order.
 */
public final class Alteration {
  static final String KEY_CHANGED = "its key was changed";
  private static final Pattern OTHER_OBJECT =
      Pattern.compile("INDEX|KEY|UNIQUE|FULLTEXT|SPATIAL|FOREIGN|CHECK|CONSTRAINT|PRIMARY");
  private static final Pattern NO_NEW_COLUMN =
      Pattern.compile(OTHER_OBJECT.pattern() + "|IF|PARTITION|PERIOD|SYSTEM|VECTOR");
  private static final Pattern HARMLESS_OPTION =
      Pattern.compile(
          "ALGORITHM|LOCK|AUTO_INCREMENT|AUTOEXTEND_SIZE|AVG_ROW_LENGTH|(PAGE_)?CHECKSUM|COMMENT"
              + "|COMPRESSION|DELAY_KEY_WRITE|ENCRYPT(ED|ION|ION_KEY_ID)|KEY_BLOCK_SIZE|M(AX|IN)_ROWS"
              + "|PACK_KEYS|PAGE_COMPRESS(ED|ION_LEVEL)|ROW_FORMAT|STATS_\\w+|TABLESPACE"
              + "|ENABLE|DISABLE|WITH(OUT)?");
  private static final Pattern KEEPS_PARTITIONS_ROWS =
      Pattern.compile("ADD|ANALYZE|CHECK|COALESCE|OPTIMIZE|REBUILD|REORGANIZE");

  private final Definition before;
  private final SessionSettings session;
  private final boolean mariadb;
  private final ValueChanges valueChanges;
  private final Set<Integer> dropped = new HashSet<>();
  private final Map<Integer, Field> changed = new HashMap<>();
  private final List<ColumnClause> placed = new ArrayList<>();
  private final Set<String> redefaulted = new HashSet<>();
  private String charset;
  private int highest;
  private boolean mayCopyRows = true;
  private @Nullable String rewritten;

  /**
   * The table afterwards.
   *
   * @param rewritten why its old rows may have changed, if they may
   */
  public record Outcome(Definition table, Optional<String> rewritten) {}

  private Alteration(Definition before, SessionSettings session, boolean mariadb) {
    this.before = before;
    this.session = session;
    this.mariadb = mariadb;
    valueChanges = new ValueChanges(before, session, mariadb);
    charset = before.charset();
    highest = before.highest();
  }

  /**
   * Follows a statement that succeeded.
   *
   * @param clauses what follows the table's name
   * @throws Unfollowable if even the table's columns or key are uncertain
   */
  public static Outcome follow(
      Definition before, List<Token> clauses, SessionSettings session, boolean mariadb) {
    Alteration alteration = new Alteration(before, session, mariadb);
    List<Runnable> columnClauses = new ArrayList<>();
    for (Words clause : new Words(clauses).parts()) {
      if (clause.has("PARTITION") && alteration.partitions(clause)) {
        break;
      }
      if (clause.keyword().matches("ADD|DROP|MODIFY|CHANGE|RENAME")) {
        columnClauses.add(() -> alteration.clause(clause));
      } else if (clause.take("ALTER")) {
        clause.take("COLUMN");
        alteration.redefaulted.add(clause.name().toLowerCase(Locale.ROOT));
      } else {
        alteration.options(clause);
      }
    }
    // A new default character set holds for the columns before it too.
    columnClauses.forEach(Runnable::run);
    Definition after = alteration.result();
    return new Outcome(
        after,
        Optional.ofNullable(alteration.rewritten)
            .or(() -> alteration.valueChanges.ofDroppedColumns(alteration.dropped, after))
            .or(
                () ->
                    alteration.mayCopyRows
                        ? alteration.valueChanges.ofRebuild()
                        : Optional.empty()));
  }

  /** Whether a statement may change a column's name, place or type. */
  public static boolean touchesColumns(List<Token> clauses) {
    return new Words(clauses)
        .parts().stream()
            .anyMatch(
                clause ->
                    clause.has("CONVERT", "TO")
                        || (clause.takeAny("ADD", "DROP", "MODIFY", "CHANGE", "RENAME")
                            && !clause.take("PARTITION")
                            && !OTHER_OBJECT.matcher(clause.keyword()).matches()));
  }

  /** The columns that a statement is sure to have added, whether or not it can be followed. */
  public static List<String> addedColumns(List<Token> clauses) {
    List<String> names = new ArrayList<>();
    for (Words clause : new Words(clauses).parts()) {
      if (clause.take("ADD", "COLUMN") || clause.take("ADD")) {
        List<Words> several = clause.parentheses();
        for (Words one : several.isEmpty() ? List.of(clause) : several) {
          if (!one.isAtEnd() && !NO_NEW_COLUMN.matcher(one.keyword()).matches()) {
            names.add(one.next().text());
          }
        }
      }
    }
    return names;
  }

  /** Whether a clause is about partitions, and so the last. */
  private boolean partitions(Words clause) {
    List<Token> tokens = clause.rest();
    if (clause.take("PARTITION", "BY")) {
      return true;
    }
    if (tokens.size() < 2 || !tokens.get(1).keyword().equals("PARTITION")) {
      return false;
    }
    // Rows whose value is left out of the new lists are dropped without a word.
    boolean relists =
        clause.keyword().equals("REORGANIZE")
            && clause.mentions(token -> token.keyword().equals("IN"));
    if (relists || !KEEPS_PARTITIONS_ROWS.matcher(clause.keyword()).matches()) {
      rewritten = "a partition was dropped, emptied or exchanged";
    }
    return true;
  }

  private void options(Words words) {
    while (!words.isAtEnd()) {
      words.take("DEFAULT");
      Optional<String> named = TypeSyntax.takeCharset(words, charset);
      if (named.isPresent()) {
        charset = named.get();
        valueChanges.ofDefaultCollation().ifPresent(reason -> rewritten = reason);
      } else if (!words.take("FORCE") && !words.take("REMOVE", "PARTITIONING")) {
        String option = words.next().keyword();
        words.take("=");
        String value = words.next().text();
        if (option.equals("ALGORITHM")) {
          mayCopyRows = !value.matches("(?i)INSTANT|INPLACE|NOCOPY");
        }
        boolean harmless =
            option.equals("ENGINE")
                ? value.matches("(?i)InnoDB|MyISAM|Aria")
                : HARMLESS_OPTION.matcher(option).matches() && !value.equalsIgnoreCase("SYSTEM");
        if (!harmless) {
          throw new Unfollowable();
        }
      }
    }
  }

  private void clause(Words words) {
    String verb = words.next().keyword();
    if (OTHER_OBJECT.matcher(words.keyword()).matches()) {
      otherObject(verb, words);
      return;
    }
    boolean saysColumn = words.take("COLUMN");
    boolean conditional = words.take("IF", "EXISTS") || words.take("IF", "NOT", "EXISTS");
    if (verb.equals("ADD")) {
      List<Words> several = words.parentheses();
      (several.isEmpty() ? List.of(words) : several).forEach(one -> add(one, conditional));
      return;
    }
    if (verb.equals("RENAME") && !saysColumn) {
      return;
    }
    Words ahead = verb.equals("MODIFY") ? new Words(words.rest()) : words;
    Field old = before.find(ahead.name()).orElse(null);
    if (old == null && conditional && placed.isEmpty()) {
      return;
    }
    if (old == null || dropped.contains(old.id()) || changed.containsKey(old.id())) {
      throw new Unfollowable();
    }
    if (verb.equals("DROP")) {
      drop(old, words);
    } else if (verb.equals("RENAME") && words.take("TO")) {
      changed.put(old.id(), old.as(old.id(), words.name()));
    } else {
      change(old, ColumnClause.read(words, charset, session, mariadb).as(old.id()));
    }
  }

  private void otherObject(String verb, Words words) {
    Predicate<Token> isKeyIndex = token -> token.text().equalsIgnoreCase(before.keyIndex());
    boolean touchesKey =
        words.has("PRIMARY", "KEY")
            || (!verb.equals("ADD") && !before.key().isEmpty() && words.mentions(isKeyIndex));
    if (touchesKey) {
      throw new Unfollowable(KEY_CHANGED);
    }
  }

  private void add(Words words, boolean conditional) {
    if (OTHER_OBJECT.matcher(words.keyword()).matches()) {
      otherObject("ADD", words);
      return;
    }
    ColumnClause column = ColumnClause.read(words, charset, session, mariadb);
    Field field = column.field();
    if (conditional && before.find(field.name()).isPresent()) {
      return;
    }
    if (!column.startsNull() || redefaulted.contains(field.name().toLowerCase(Locale.ROOT))) {
      rewritten = "column " + field.name() + " was added with a value for the old rows";
    }
    placed.add(column.as(++highest));
  }

  private void drop(Field old, Words rest) {
    rest.takeAny("RESTRICT", "CASCADE");
    if (before.key().contains(old.id())) {
      throw new Unfollowable(KEY_CHANGED);
    }
    if (!rest.isAtEnd() || old.generation() == Generation.ROW_END) {
      throw new Unfollowable();
    }
    dropped.add(old.id());
  }

  private void change(Field old, ColumnClause column) {
    Field next = column.field();
    boolean inKey = before.key().contains(old.id());
    if (inKey && next.nullable() && !before.keyIndex().equals(Definition.PRIMARY)) {
      throw new Unfollowable(KEY_CHANGED);
    }
    valueChanges.ofColumn(old, column).ifPresent(reason -> rewritten = reason);
    changed.put(old.id(), next);
    if (column.after() != null) {
      placed.add(column);
    }
  }

  private Definition result() {
    List<Field> fields = new ArrayList<>();
    before.fields().stream()
        .filter(field -> !dropped.contains(field.id()))
        .forEach(field -> fields.add(changed.getOrDefault(field.id(), field)));
    for (ColumnClause column : placed) {
      fields.removeIf(field -> field.id() == column.field().id());
      fields.add(place(fields, column.after()), column.field());
    }
    if (fields.stream().map(field -> field.name().toLowerCase(Locale.ROOT)).distinct().count()
        < fields.size()) {
      throw new Unfollowable();
    }
    return new Definition(
        fields, before.key(), before.keyIndex(), charset, highest, before.versioned());
  }

  private static int place(List<Field> fields, @Nullable String after) {
    if (after == null || after.isEmpty()) {
      return after == null ? fields.size() : 0;
    }
    return 1
        + IntStream.range(0, fields.size())
            .filter(index -> fields.get(index).name().equalsIgnoreCase(after))
            .findFirst()
            .orElseThrow(Unfollowable::new);
  }
}
