package io.icewake.plugin.database;

import static java.util.Objects.requireNonNull;

import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.jdbc.Queries;
import io.icewake.plugin.database.DatabaseQueries.TableReview;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import io.icewake.writer.TableShape;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The publication that PostgreSQL's connector reads. Unless the user has the connector make it,
 * icewake does, with just the tables that it mirrors. Any other is only read.
 */
final class PluginPublication {
  static final String MODE = "publication.autocreate.mode";

  private static final String OPTIONS =
      """
      SELECT p.oid, obj_description(p.oid, 'pg_publication') = ? AND pg_has_role(pubowner, 'USAGE'),
        puballtables, to_jsonb(p) ->> 'pubviaroot' = 'true', to_jsonb(p) ->> 'pubgencols' = 's',
        pubinsert AND pubupdate AND pubdelete AND pubtruncate
      FROM pg_publication p WHERE pubname = ?
      """;

  private static final String LISTED =
      """
      SELECT r.prrelid, r.oid, r.prrelid::regclass::text,
        coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL
      FROM pg_publication_rel r WHERE r.prpubid = ?::oid
      """;

  private static final String BY_SCHEMA =
      """
      UNION ALL SELECT c.oid, s.oid, NULL, true FROM pg_publication_namespace s
        JOIN pg_class c ON c.relnamespace = s.pnnspid AND c.relkind IN ('r', 'p')
      WHERE s.pnpubid = ?::oid
      """;

  private final String name;
  private final boolean hasDefaultName;
  private final boolean connectorMakesIt;

  /** The same as for a postgresql:// URL, so that either keeps the other's. */
  private final String mark;

  private record Options(
      String oid,
      boolean managed,
      boolean allTables,
      boolean viaRoot,
      boolean sendsStored,
      boolean complete) {}

  /**
   * A table in it.
   *
   * @param listedAs null if it is there with its schema, or with all tables
   */
  private record Member(String entry, @Nullable String listedAs, boolean whole) {}

  PluginPublication(Settings settings, String slot) {
    Map<String, String> given = settings.source().debezium();
    name = given.getOrDefault("publication.name", settings.source().publication());
    hasDefaultName = name.equals("icewake_" + settings.name());
    connectorMakesIt = given.containsKey(MODE);
    mark = "Managed by icewake for the slot " + slot;
  }

  boolean exists(Connection connection) throws SQLException {
    return options(connection).isPresent();
  }

  /** Makes it, empty, and tells whether it did. */
  boolean establish(Connection connection) throws SQLException {
    if (connectorMakesIt || exists(connection)) {
      return false;
    }
    String sql =
        "SELECT format('CREATE PUBLICATION %1$I%2$s; COMMENT ON PUBLICATION %1$I IS %3$L', ?::text, ?::text, ?::text)";
    String with = version(connection) >= 13 ? " WITH (publish_via_partition_root = true)" : "";
    Queries.execute(connection, Queries.text(connection, sql, name, with, mark));
    return true;
  }

  List<Finding> findings(Connection connection) throws SQLException {
    Options found = options(connection).orElse(null);
    if (found != null && !found.complete) {
      return List.of(incomplete());
    }
    return found == null || !found.allTables
        ? List.of()
        : List.of(
            Finding.warning(
                StandardErrorCode.SOURCE_MISCONFIGURED,
                "The publication %s has all tables, so one with no replica identity refuses updates."
                    .formatted(name),
                "To have icewake keep one of just the mirrored tables, drop it, and run `icewake resync --all`."));
  }

  /** As {@link DatabaseQueries#review}. */
  Map<TableName, TableReview> review(
      Connection connection, Map<TableName, TableShape> tables, boolean capture)
      throws SQLException {
    int version = version(connection);
    Options planned =
        new Options("0", !connectorMakesIt, connectorMakesIt, !connectorMakesIt, false, true);
    Options options = options(connection).orElse(planned);
    if (capture && !options.complete) {
      throw new SetupException(incomplete().problem());
    }
    Map<TableName, List<PostgresRelation>> trees =
        PostgresRelation.trees(connection, tables.keySet());
    Map<TableName, Finding> refusals = new HashMap<>();
    Map<String, PostgresRelation> sound = new HashMap<>();
    trees.forEach(
        (table, tree) -> {
          TableShape shape = requireNonNull(tables.get(table));
          List<String> key =
              shape.key().stream().map(at -> shape.columns().get(at).name()).toList();
          PostgresRelation.refusal(tree, key, unlogged(tree, options), version)
              .ifPresentOrElse(
                  refusal -> refusals.put(table, refusal),
                  () -> sound.put(tree.get(0).oid(), tree.get(0)));
        });
    Map<String, Member> members = members(connection, options);
    if (options.managed) {
      members = synchronize(connection, options, sound, members, capture, refusals);
    }
    Map<TableName, TableReview> reviews = new HashMap<>();
    refusals.forEach((table, refusal) -> reviews.put(table, new TableReview(null, refusal, 0)));
    for (PostgresRelation table : sound.values()) {
      if (!(options.viaRoot && table.ancestors().stream().anyMatch(sound::containsKey))) {
        List<PostgresRelation> tree = requireNonNull(trees.get(table.name()));
        reviews.putIfAbsent(table.name(), review(tree, options, members));
      }
    }
    return reviews;
  }

  /** Also drops the one of all tables that the connector made for an earlier release. */
  String teardown(Connection connection) throws SQLException {
    Options found = options(connection).orElse(null);
    if (found == null) {
      return "There is no publication " + name + ".";
    }
    if (!found.managed && !(found.allTables && hasDefaultName && !connectorMakesIt)) {
      return "Left the publication " + name + ", which this pipeline did not make.";
    }
    Queries.execute(connection, "DROP PUBLICATION " + quoted(name));
    return "Dropped the publication " + name + ".";
  }

  private TableReview review(
      List<PostgresRelation> tree, Options options, Map<String, Member> members) {
    PostgresRelation table = tree.get(0);
    Function<String, @Nullable Member> find =
        oid -> options.allTables ? new Member(options.oid, null, true) : members.get(oid);
    Member above =
        table.ancestors().stream().map(find).filter(Objects::nonNull).findFirst().orElse(null);
    Member own = find.apply(table.oid());
    Member member = own == null ? above : own;
    if (member == null
        || !member.whole
        || (options.viaRoot ? above != null : table.kind().equals("p"))) {
      return TableReview.refused(
          StandardErrorCode.TABLE_UNSUPPORTED,
          table.name(),
          "the publication %s does not send all of its changes under its name".formatted(name),
          "Add it with no row filter or column list. A partitioned table needs publish_via_partition_root.");
    }
    CatalogEntry entry =
        PostgresRelation.entry(
            tree, member.entry, own != null && own.listedAs != null, unlogged(tree, options));
    long rows =
        tree.stream()
            .filter(one -> one.kind().equals("r"))
            .mapToLong(PostgresRelation::estimatedRows)
            .sum();
    return new TableReview(entry, null, rows);
  }

  /** Gives the members from now on, or those that there would be. */
  private Map<String, Member> synchronize(
      Connection connection,
      Options options,
      Map<String, PostgresRelation> sound,
      Map<String, Member> members,
      boolean capture,
      Map<TableName, Finding> refusals)
      throws SQLException {
    Map<String, PostgresRelation> wanted = new HashMap<>(sound);
    wanted.values().removeIf(table -> table.ancestors().stream().anyMatch(sound::containsKey));
    Map<String, Member> expected = new HashMap<>(members);
    expected.keySet().retainAll(wanted.keySet());
    for (Map.Entry<String, Member> member : members.entrySet()) {
      String listed = member.getValue().listedAs;
      if (capture && listed != null && !wanted.containsKey(member.getKey())) {
        alter(connection, "DROP TABLE ONLY " + listed);
      }
    }
    wanted.keySet().removeAll(members.keySet());
    for (PostgresRelation table : wanted.values()) {
      TableName added = table.name();
      String sql = "ADD TABLE ONLY " + quoted(added.schema()) + "." + quoted(added.table());
      if (!table.owned()) {
        String reason = "only its owner may add it to the publication " + name;
        String fix = "Add it as its owner, or make the user a member of that role.";
        refusals.put(
            added, Finding.leftOut(StandardErrorCode.SOURCE_PRIVILEGE_MISSING, added, reason, fix));
      } else if (capture && !alter(connection, sql)) {
        refusals.put(added, Finding.pending(added, "Another session is altering " + added + "."));
      }
      expected.put(table.oid(), new Member("", sql, true));
    }
    return capture ? members(connection, options) : expected;
  }

  /** False if the table is locked or has just gone, so that a later poll must try again. */
  private boolean alter(Connection connection, String action) throws SQLException {
    try {
      Queries.execute(connection, "ALTER PUBLICATION " + quoted(name) + " " + action);
      return true;
    } catch (SQLException e) {
      if (String.valueOf(e.getSQLState()).matches("55P03|40P01|42P01|3F000|42704|42710|22023")) {
        return false;
      }
      throw e;
    }
  }

  private Optional<Options> options(Connection connection) throws SQLException {
    Queries.RowReader<Options> reader =
        row ->
            new Options(
                row.getString(1),
                row.getBoolean(2),
                row.getBoolean(3),
                row.getBoolean(4),
                row.getBoolean(5),
                row.getBoolean(6));
    return Queries.first(connection, OPTIONS, reader, mark, name);
  }

  /** By the tables' OIDs. */
  private static Map<String, Member> members(Connection connection, Options options)
      throws SQLException {
    Map<String, Member> members = new HashMap<>();
    Queries.RowReader<Boolean> reader =
        row ->
            members.put(
                    row.getString(1),
                    new Member(row.getString(2), row.getString(3), row.getBoolean(4)))
                == null;
    if (version(connection) >= 15) {
      Queries.list(connection, LISTED + BY_SCHEMA, reader, options.oid, options.oid);
    } else {
      Queries.list(connection, LISTED, reader, options.oid);
    }
    return members;
  }

  private Finding incomplete() {
    return Finding.error(
        StandardErrorCode.SOURCE_MISCONFIGURED,
        "The publication " + name + " leaves out inserts, updates, deletes or truncates.",
        "Have it publish all four.");
  }

  private static List<String> unlogged(List<PostgresRelation> tree, Options options) {
    PostgresRelation table = tree.get(0);
    return options.sendsStored
        ? table.virtual()
        : Stream.concat(table.stored().stream(), table.virtual().stream()).toList();
  }

  private static int version(Connection connection) throws SQLException {
    return connection.getMetaData().getDatabaseMajorVersion();
  }

  private static String quoted(String identifier) {
    return '"' + identifier.replace("\"", "\"\"") + '"';
  }
}
