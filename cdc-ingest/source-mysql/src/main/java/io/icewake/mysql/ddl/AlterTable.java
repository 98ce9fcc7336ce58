package io.icewake.mysql.ddl;

import io.icewake.mysql.ddl.TableEffect.Altered;
import io.icewake.source.PartitionChange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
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
public final class AlterTable {
  static final String KEY_CHANGED = "its key was changed";
  static final Pattern OTHER_OBJECT =
      Pattern.compile("INDEX|KEY|UNIQUE|FULLTEXT|SPATIAL|FOREIGN|CHECK|CONSTRAINT|PRIMARY");
  private static final Pattern NO_NEW_COLUMN = Pattern.compile("IF|PARTITION|PERIOD|SYSTEM|VECTOR");
  private static final Pattern HARMLESS_OPTION =
      Pattern.compile(
          "ALGORITHM|LOCK|AUTO_INCREMENT|AUTOEXTEND_SIZE|AVG_ROW_LENGTH|(PAGE_)?CHECKSUM|COMMENT"
              + "|COMPRESSION|DELAY_KEY_WRITE|ENCRYPT(ED|ION|ION_KEY_ID)|KEY_BLOCK_SIZE|M(AX|IN)_ROWS"
              + "|PACK_KEYS|PAGE_COMPRESS(ED|ION_LEVEL)|ROW_FORMAT|STATS_\\w+|TABLESPACE"
              + "|ENABLE|DISABLE|WITH(OUT)?");

  private final TableDefinition before;
  private final SessionSettings session;
  private final boolean mariadb;
  private final ValueChanges valueChanges;
  private final Set<Integer> dropped = new HashSet<>();
  private final Map<Integer, ColumnDefinition> changed = new HashMap<>();
  private final List<ColumnClause> placed = new ArrayList<>();
  private final Set<String> redefaulted = new HashSet<>();
  private final List<String> added = new ArrayList<>();
  private final Map<Integer, Object> initialDefaults = new HashMap<>();
  private String charset;
  private int highest;
  private boolean mayCopyRows;
  private boolean asksForCopy;
  private @Nullable String rewritten;
  private @Nullable String unsupported;

  /**
   * The table afterwards.
   *
   * @param table empty if even its columns or key are uncertain
   * @param reason why they are, or else why its old rows may have changed, if they may
   * @param added the columns that the statement is sure to have added, in either case
   * @param initialDefaults by id, the values other than null that new columns have in the old rows
   * @param partitions the rows that came or went with partitions
   */
  public record Outcome(
      Optional<TableDefinition> table,
      Optional<String> reason,
      List<String> added,
      Map<Integer, Object> initialDefaults,
      List<PartitionChange> partitions) {}

  private AlterTable(TableDefinition before, SessionSettings session, boolean mariadb) {
    this.before = before;
    this.session = session;
    this.mariadb = mariadb;
    valueChanges = new ValueChanges(before, session, mariadb);
    charset = before.charset();
    highest = before.highest();
  }

  /** Follows a statement that succeeded, on a server that copies a table only where it must. */
  public static Outcome apply(TableDefinition before, Altered statement, boolean mariadb) {
    return apply(before, statement, mariadb, () -> false);
  }

  /**
   * Takes whether the server copies each table that it alters, as under {@code old_alter_table}.
   */
  public static Outcome apply(
      TableDefinition before, Altered statement, boolean mariadb, BooleanSupplier alwaysCopies) {
    return new AlterTable(before, statement.session(), mariadb)
        .apply(statement.clauses(), alwaysCopies);
  }

  private Outcome apply(List<SqlToken> tokens, BooleanSupplier alwaysCopies) {
    int split = AlterPartitions.start(tokens);
    List<TokenCursor> clauses = new TokenCursor(tokens.subList(0, split)).splitAtCommas();
    mayCopyRows =
        !(split == tokens.size() && clauses.size() == 1 && takeRename(new TokenCursor(tokens)));
    List<TokenCursor> columnClauses = new ArrayList<>();
    for (TokenCursor clause : clauses) {
      if (clause.keyword().matches("ADD|DROP|MODIFY|CHANGE|RENAME")) {
        columnClauses.add(clause);
      } else if (clause.take("ALTER")) {
        clause.take("COLUMN");
        clause.take("IF", "EXISTS");
        attempt(() -> redefaulted.add(clause.name().toLowerCase(Locale.ROOT)));
      } else {
        attempt(() -> options(clause));
      }
    }
    // A new default character set holds for the columns before it too.
    columnClauses.forEach(clause -> attempt(() -> clause(clause)));
    List<ColumnDefinition> fields = new ArrayList<>();
    attempt(() -> arrange(fields));
    if (unsupported != null) {
      return new Outcome(Optional.empty(), Optional.of(unsupported), added, Map.of(), List.of());
    }
    TableDefinition after =
        new TableDefinition(
            fields,
            before.key(),
            before.keyIndex(),
            charset,
            highest,
            before.versioned(),
            before.partitioning());
    AlterPartitions partitions =
        new AlterPartitions(
            after,
            tokens,
            new PartitionParser(session, mariadb),
            () -> !mariadb && (asksForCopy || (mayCopyRows && alwaysCopies.getAsBoolean())));
    Optional<String> reason =
        Optional.ofNullable(rewritten != null ? rewritten : partitions.rewritten)
            .or(() -> valueChanges.ofDroppedColumns(dropped, after))
            .or(
                () ->
                    mayCopyRows && partitions.mayCopyRows
                        ? valueChanges.ofRebuild()
                        : Optional.empty());
    return new Outcome(
        Optional.of(after.withPartitioning(partitions.after)),
        reason,
        added,
        initialDefaults,
        partitions.changes);
  }

  /** Takes the words before the table's new name, if a clause gives it one. */
  static boolean takeRename(TokenCursor clause) {
    if (!clause.take("RENAME") || clause.takeAny("COLUMN", "INDEX", "KEY")) {
      return false;
    }
    clause.takeAny("TO", "AS", "=");
    return true;
  }

  /** The clauses after one that cannot be followed are still read, for the columns they add. */
  private void attempt(Runnable step) {
    try {
      step.run();
    } catch (UnsupportedDdlException e) {
      unsupported = unsupported == null ? e.getMessage() : unsupported;
    }
  }

  private void options(TokenCursor cursor) {
    while (!cursor.isAtEnd()) {
      cursor.take("DEFAULT");
      Optional<String> named = TypeParser.takeCharset(cursor, charset);
      if (named.isPresent()) {
        charset = named.get();
        valueChanges.ofDefaultCollation().ifPresent(reason -> rewritten = reason);
      } else if (!cursor.take("FORCE")) {
        String option = cursor.next().keyword();
        cursor.take("=");
        String value = cursor.next().text();
        if (option.equals("ALGORITHM")) {
          mayCopyRows = !value.matches("(?i)INSTANT|INPLACE|NOCOPY");
          asksForCopy = value.equalsIgnoreCase("COPY");
        }
        boolean harmless =
            option.equals("ENGINE")
                ? value.matches("(?i)InnoDB|MyISAM|Aria")
                : HARMLESS_OPTION.matcher(option).matches() && !value.equalsIgnoreCase("SYSTEM");
        UnsupportedDdlException.throwIf(!harmless);
      }
    }
  }

  private void clause(TokenCursor cursor) {
    String verb = cursor.next().keyword();
    if (OTHER_OBJECT.matcher(cursor.keyword()).matches()) {
      otherObject(verb, cursor);
      return;
    }
    boolean saysColumn = cursor.take("COLUMN");
    boolean conditional = cursor.take("IF", "EXISTS") || cursor.take("IF", "NOT", "EXISTS");
    if (verb.equals("ADD")) {
      List<TokenCursor> several = cursor.parentheses();
      (several.isEmpty() ? List.of(cursor) : several)
          .forEach(one -> attempt(() -> add(one, conditional)));
      return;
    }
    if (verb.equals("RENAME") && !saysColumn) {
      return;
    }
    TokenCursor ahead = verb.equals("MODIFY") ? new TokenCursor(cursor.rest()) : cursor;
    ColumnDefinition old = before.find(ahead.name()).orElse(null);
    if (old == null && conditional && placed.isEmpty()) {
      return;
    }
    if (old == null || dropped.contains(old.id()) || changed.containsKey(old.id())) {
      throw new UnsupportedDdlException();
    }
    if (verb.equals("DROP")) {
      drop(old, cursor);
    } else if (verb.equals("RENAME") && cursor.take("TO")) {
      changed.put(old.id(), old.as(old.id(), cursor.name()));
    } else {
      change(old, ColumnClause.read(cursor, charset, session, mariadb).as(old.id()));
    }
  }

  private void otherObject(String verb, TokenCursor cursor) {
    Predicate<SqlToken> isKeyIndex = token -> token.text().equalsIgnoreCase(before.keyIndex());
    boolean touchesKey =
        cursor.has("PRIMARY", "KEY")
            || (!verb.equals("ADD") && !before.key().isEmpty() && cursor.mentions(isKeyIndex));
    if (touchesKey) {
      throw new UnsupportedDdlException(KEY_CHANGED);
    }
  }

  private void add(TokenCursor cursor, boolean conditional) {
    if (OTHER_OBJECT.matcher(cursor.keyword()).matches()) {
      otherObject("ADD", cursor);
      return;
    }
    if (!conditional && !cursor.isAtEnd() && !NO_NEW_COLUMN.matcher(cursor.keyword()).matches()) {
      added.add(cursor.rest().get(0).text());
    }
    ColumnClause column = ColumnClause.read(cursor, charset, session, mariadb);
    ColumnDefinition field = column.field();
    if (conditional && before.find(field.name()).isPresent()) {
      return;
    }
    if (column.initial().isEmpty() || redefaulted.contains(field.name().toLowerCase(Locale.ROOT))) {
      rewritten = "column " + field.name() + " was added with a value that the log does not tell";
    }
    placed.add(column.as(++highest));
    column.initial().map(AddedValue::value).ifPresent(value -> initialDefaults.put(highest, value));
  }

  private void drop(ColumnDefinition old, TokenCursor rest) {
    rest.takeAny("RESTRICT", "CASCADE");
    if (before.key().contains(old.id())) {
      throw new UnsupportedDdlException(KEY_CHANGED);
    }
    UnsupportedDdlException.throwIf(!rest.isAtEnd() || old.generation() == GenerationKind.ROW_END);
    dropped.add(old.id());
  }

  private void change(ColumnDefinition old, ColumnClause column) {
    ColumnDefinition next = column.field();
    boolean inKey = before.key().contains(old.id());
    if (inKey && next.nullable() && !before.keyIndex().equals(TableDefinition.PRIMARY)) {
      throw new UnsupportedDdlException(KEY_CHANGED);
    }
    valueChanges.ofColumn(old, column).ifPresent(reason -> rewritten = reason);
    changed.put(old.id(), next);
    if (column.after() != null) {
      placed.add(column);
    }
  }

  private void arrange(List<ColumnDefinition> fields) {
    before.fields().stream()
        .filter(field -> !dropped.contains(field.id()))
        .forEach(field -> fields.add(changed.getOrDefault(field.id(), field)));
    for (ColumnClause column : placed) {
      fields.removeIf(field -> field.id() == column.field().id());
      fields.add(ordinal(fields, column.after()), column.field());
    }
    if (fields.stream().map(field -> field.name().toLowerCase(Locale.ROOT)).distinct().count()
        < fields.size()) {
      throw new UnsupportedDdlException();
    }
  }

  private static int ordinal(List<ColumnDefinition> fields, @Nullable String after) {
    if (after == null || after.isEmpty()) {
      return after == null ? fields.size() : 0;
    }
    return 1
        + IntStream.range(0, fields.size())
            .filter(index -> fields.get(index).name().equalsIgnoreCase(after))
            .findFirst()
            .orElseThrow(UnsupportedDdlException::new);
  }
}
