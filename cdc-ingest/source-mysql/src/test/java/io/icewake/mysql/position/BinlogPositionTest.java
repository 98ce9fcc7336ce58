package io.icewake.mysql.position;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.SetupException;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class BinlogPositionTest {
  private static final String A = "0a000000-0000-0000-0000-000000000000";
  private static final String B = "0b000000-0000-0000-0000-000000000000";

  @Test
  void aSetGrowsInAnyOrderAsAPlainSetWould() {
    long seed = 1;
    System.out.println("Seed " + seed);
    Random random = new Random(seed);
    Set<Gtid> model = new HashSet<>();
    MysqlGtids set = MysqlGtids.parse("");
    for (int step = 0; step < 600; step++) {
      Gtid next =
          new Gtid(List.of(B, A, A + ":tag").get(random.nextInt(3)), 0, 1 + random.nextInt(40));
      MysqlGtids before = set;
      assertThat(set.has(next)).isEqualTo(!model.add(next));
      set = set.plus(next);

      assertThat(set.count()).isEqualTo(model.size());
      assertThat(set.covers(before)).isTrue();
      assertThat(before.covers(set)).isEqualTo(before.count() == set.count());
      assertThat(MysqlGtids.parse(set.toString())).isEqualTo(set);
    }
    assertThat(set).isEqualTo(MysqlGtids.parse(B + ":1-40,\n" + A + ":1-20:21:22-40:TAG:1-40"));
  }

  @Test
  void gtidsOrderPositionsAcrossServersAndTellApartTwoOrdersOfTheSameLength() {
    BinlogPosition onPrimary = at("binlog.000900", MysqlGtids.parse(A + ":1-10"));
    BinlogPosition onReplica = at("other.000001", MysqlGtids.parse(A + ":1-10," + B + ":1"));

    assertThat(onPrimary.isBefore(onReplica)).isTrue();
    assertThat(onPrimary.compareTo(at("other.000001", onPrimary.gtids()))).isZero();
    assertThat(onReplica.compareTo(at("binlog.000900", MysqlGtids.parse(A + ":1-11")))).isNotZero();
    assertThat(
            at("a.2", MariadbGtids.parse("0-1-9"))
                .isBefore(at("b.1", MariadbGtids.parse("0-2-10"))))
        .isTrue();
  }

  @Test
  void withoutGtidsFilesAreOrderedByTheirNumber() {
    assertThat(at("binlog.999999", null).isBefore(at("binlog.1000000", null))).isTrue();
  }

  @Test
  void theStoredFormStaysReadable() {
    BinlogPosition position =
        at("my log.000002", MariadbGtids.parse("7-3-2,0-1-9"))
            .withPrepared(at("my log.000001", null));
    String stored = "binlog1/1/5/my+log.000002/4/mariadb=0-1-9,7-3-2;binlog1/1/5/my+log.000001/4";

    assertThat(position.text()).isEqualTo(stored);
    assertThat(BinlogPosition.parse(stored)).isEqualTo(position);
    assertThatThrownBy(() -> BinlogPosition.parse("pg1:1:2:1:0/1:0"))
        .isInstanceOf(SetupException.class)
        .hasMessageContaining("source.url");
  }

  private static BinlogPosition at(String file, Gtids gtids) {
    return new BinlogPosition("1", file, 5, 4, gtids, null);
  }
}
