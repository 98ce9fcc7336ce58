package io.icewake.mysql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import io.icewake.writer.Column;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Random ALTER TABLE statements, with the server as the judge of what they do. */
class AlterTableIT {
  private static final long SEED = Long.getLong("seed", 1);
  private static final int STATEMENTS = Integer.getInteger("statements", 100);
  private static final List<String> TYPES =
      List.of(
          "tinyint",
          "int(7) unsigned zerofill",
          "integer",
          "bigint",
          "bigint unsigned",
          "decimal(9, 2)",
          "numeric(12,2)",
          "dec",
          "float",
          "double precision",
          "float(30)",
          "char(5)",
          "national character varying(9)",
          "varchar(30)",
          "varchar(40) character set latin1",
          "varchar(50) collate utf8mb4_bin",
          "varchar(8) charset binary",
          "text",
          "text(300)",
          "mediumtext",
          "binary(6)",
          "blob",
          "enum('1', 'a,b', 'it''s')",
          "enum('0', \"it's\", '1', 'a,b', 'x\\\\y ')",
          "set('1', '2')",
          "set('1', '2', '3')");
  private static final List<String> ATTRIBUTES =
      List.of(
          "",
          "",
          "",
          "",
          "null",
          "default null",
          "not null",
          "default '1'",
          "invisible",
          "comment 'not null, default (1) first'",
          "/* default 1 */",
          "/*!50100 default '1' */",
          "/*!99999 default '1' */");
  private static final List<String> OTHERS =
      List.of(
          "default charset = latin1",
          "character set utf8mb4 collate utf8mb4_bin comment = 'drop c1'",
          "convert to character set utf8mb4",
          "engine InnoDB",
          "force",
          "algorithm = copy",
          "add index (id)",
          "add constraint check (id > -1)");

  private final Random random = new Random(SEED);
  private int names;

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aChangeThatIsFollowedLeavesTheColumnsAndRowsThatTheServerHas(Flavour flavour) {
    System.out.println("Seed " + SEED);
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table t (id int primary key, a int, b text)", "insert into t (id) values (0)");
    int followed = 0;
    try (Follower follower = new Follower(database, "t")) {
      for (int number = 1; number <= STATEMENTS; number++) {
        String alter = alter(columns(follower));
        try {
          database.execute(random.nextInt(4) == 0 ? "set sql_mode = ''" : "do 0", alter);
        } catch (IllegalStateException refused) {
          continue;
        }
        if (follower.catchUp().isPresent()) {
          follower.copy();
          continue;
        }
        followed++;
        String values =
            columns(follower).stream().map(name -> ", " + name + " = '1'").collect(joining());
        database.execute(
            "insert into t set id = " + number + values,
            "delete from t where id between 1 and " + (number - 9));
        assertThat(follower.catchUp()).as(alter).isEmpty();
        TableDefinition surveyed =
            MysqlTableDetails.of(follower.source().discoverTables().tables().get(0)).definition();
        TableDefinition ours = MysqlTableDetails.of(follower.table()).definition();
        assertThat(ours.matches(surveyed)).as("%s%n%s%n%s", alter, ours, surveyed).isTrue();
        assertThat(follower.rows())
            .as(alter)
            .containsExactlyInAnyOrderElementsOf(follower.present());
      }
    }
    assertThat(followed).as("changes that needed no copy").isGreaterThan(STATEMENTS / 6);
  }

  private static List<String> columns(Follower follower) {
    return follower.table().shape().columns().stream()
        .map(Column::name)
        .filter(name -> !name.equals("id"))
        .map(MysqlSql::identifier)
        .toList();
  }

  private String alter(List<String> columns) {
    return Stream.generate(() -> clause(columns))
        .limit(1 + random.nextInt(3))
        .collect(joining(", -- next\n", "ALTER TABLE `t` ", ""));
  }

  private String clause(List<String> columns) {
    String old = columns.isEmpty() ? "id" : pick(columns);
    String place = pick(List.of("", "", " first", " after id", " after " + old));
    String definition = " " + pick(TYPES) + " " + pick(ATTRIBUTES);
    if (columns.size() < 3) {
      return "add " + name() + definition + place;
    }
    return switch (random.nextInt(columns.size() > 8 ? 7 : 10)) {
      case 0, 1 -> "drop " + pick(List.of("", "column ")) + old.toUpperCase(Locale.ROOT);
      case 2 -> "modify " + old + definition + place;
      case 3 -> "change column " + old + " " + name() + definition + place;
      case 4 -> "rename column " + old + " to " + name();
      case 5 ->
          "rename column %1$s to %2$s, rename column %2$s to %1$s".formatted(old, pick(columns));
      case 6 ->
          random.nextBoolean()
              ? pick(OTHERS)
              : "modify id bigint" + pick(List.of(" first", " after " + old));
      case 7 -> "add column (" + name() + definition + ", " + name() + " int)";
      case 8 -> "add %1$s int, alter %1$s set default 1".formatted(name());
      default -> "add column " + name() + definition + place;
    };
  }

  private String name() {
    return pick(List.of("c%d", "C%d", "`after %d`", "`é``%d`")).formatted(++names);
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
