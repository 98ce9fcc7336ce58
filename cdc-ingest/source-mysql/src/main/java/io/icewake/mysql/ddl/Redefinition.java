package io.icewake.mysql.ddl;

import io.icewake.mysql.connection.ServerInfo;
import io.icewake.source.TableName;
import java.util.Collections;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A statement that may have removed or replaced a table, a view, a trigger or a database.
 *
 * @param names the session's database and all words in it, in lower case
 */
public record Redefinition(Set<String> names) {
  private static final Set<String> VERBS = Set.of("drop", "alter", "rename", "replace");

  public static Optional<Redefinition> of(SqlStatement statement, ServerInfo server) {
    TokenCursor cursor = new TokenCursor(statement.tokens(server));
    if (StatementParser.CHANGES_ROWS.matcher(cursor.keyword()).matches()) {
      return Optional.empty();
    }
    Set<String> names =
        Stream.concat(Stream.of(statement.database()), cursor.names())
            .map(Redefinition::fold)
            .collect(Collectors.toSet());
    return Collections.disjoint(names, VERBS)
        ? Optional.empty()
        : Optional.of(new Redefinition(names));
  }

  /** Whether an earlier write may have met a trigger, view or engine that is gone after this. */
  public boolean mayHide(LoggedWrite write) {
    TableName target = write.target();
    return (has(target.schema()) && (has(target.table()) || has("trigger") || isOfDatabase()))
        || write.read().stream().anyMatch(this::mayReplaceView);
  }

  private boolean mayReplaceView(TableName name) {
    return has(name.schema())
        && (isOfDatabase() || (has(name.table()) && (has("view") || has("rename"))));
  }

  private boolean isOfDatabase() {
    return has("database") || has("schema");
  }

  private boolean has(String name) {
    return names.contains(fold(name));
  }

  private static String fold(String name) {
    return name.toLowerCase(Locale.ROOT);
  }
}
