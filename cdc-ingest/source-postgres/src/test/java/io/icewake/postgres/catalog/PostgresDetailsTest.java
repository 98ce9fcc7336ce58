package io.icewake.postgres.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.SetupException;
import io.icewake.source.TableName;
import io.icewake.writer.Slice;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class PostgresDetailsTest {
  private static final TableName T = new TableName("public", "t");

  private static final String EVERY_FIELD =
      """
      {"version":1,"catalog":{"columns":{"attributes":[[1,"id",23,-1,23,["INT",0,0,"",0],700],\
      [2,"n",1700,-1,1700,["TEXT",0,0,"",0],700],[4,"moods",16400,-1,16400,["TEXT",0,0,",",1],\
      701]],"highest":4,"identity":{"kind":"d","numbers":[1]},"key":[1]},"unsent":[3],"filled"\
      :[4],"keyIndex":16390,"keyConstraint":16391,"file":16384,"toast":16387,"defaults":{"4":1\
      6392},"membership":{"oid":16395,"listed":true,"moved":699},"partitions":[[16410,16410,70\
      2,true,[0,"r",[2,0],[],["5",null]]],[16420,16421,703,false,null]],"typeParts":{"9999":[7\
      ],"16401":[5,-6]},"labels":{"16400":[8]},"refined":{"2":["NUMERIC",38,20,"",0]},"keyOrig\
      in":"PARTITIONS"},"behind":{"attributes":[[1,"id",23,-1,23,["INT",0,0,"",0],700],[2,"n",\
      1700,-1,1700,["TEXT",0,0,"",0],700]],"highest":2,"identity":{"kind":"d","numbers":[1]},"\
      key":[1]},"stored":{"types":{"2":["NUMERIC",38,7,"",0]},"digits":{"2":[25,2,true]},"hidd\
      en":[1],"copyWanted":"why"},"ahead":{"defaults":{"4":16410},"created":[16410],"attached"\
      :[16420],"strays":true,"invisible":[704]}}\
      """;

  private static final String FIRST_FORMAT =
      """
      {"version":1,"catalog":{"columns":{"attributes":[[1,"id",20,-1,20,["LONG",0,0,""],772],[\
      2,"amount",1700,-1,1700,["TEXT",0,0,""],772],[3,"tags",1009,-1,1009,["TEXT",0,0,","],772\
      ]],"highest":3,"identity":{"kind":"d","numbers":[1]},"key":[1]},"unsent":[],"filled":[],\
      "keyIndex":0,"file":16397,"toast":16401,"membership":{"oid":16407,"listed":true},"partit\
      ions":[],"typeParts":{},"labels":{}}}\
      """;

  @Test
  void storedTextIsWrittenAsItWasRead() {
    PostgresDetails details = PostgresDetails.parse(T, EVERY_FIELD);

    assertThat(details.toJson()).isEqualTo(EVERY_FIELD);
    assertThat(details.stored().pinned()).containsExactly(1);
    assertThat(details.columns().highest()).isEqualTo(2);
  }

  @Test
  void detailsEqualWhatTheirTextReadsAs() {
    PostgresDetails stored = PostgresDetails.parse(T, EVERY_FIELD);
    PostgresDetails later =
        stored.follow(stored.catalog(), stored.catalog().columns()).pin(Set.of(4));

    assertThat(PostgresDetails.parse(T, later.toJson())).isEqualTo(later).isNotEqualTo(stored);
  }

  @Test
  void theFirstFormatKeepsTheTypesThatItsColumnsHad() {
    PostgresDetails details = PostgresDetails.parse(T, FIRST_FORMAT);

    assertThat(details.shape().columns())
        .map(column -> column.type().toString())
        .containsExactly("long", "string", "list<string>");
    assertThat(PostgresDetails.parse(T, details.toJson())).isEqualTo(details);
  }

  @Test
  void aPartitionThatWasStoredWithNoBoundMayHaveHeldAnyRow() {
    String json =
        FIRST_FORMAT.replace("\"partitions\":[]", "\"partitions\":[[16410,16410,702,true]]");
    PostgresDetails stored = PostgresDetails.parse(T, json);

    assertThat(stored.partitionsDroppedBy(stored)).isEqualTo(Slice.none());
    assertThat(stored.partitionsDroppedBy(PostgresDetails.parse(T, FIRST_FORMAT)))
        .isEqualTo(Slice.all());
  }

  @Test
  void aPinnedColumnsValuesLeaveTheBounds() {
    assertThat(PostgresDetails.parse(T, EVERY_FIELD).pin(Set.of(2)).toJson())
        .doesNotContain("\"5\"");
  }

  @Test
  void aLaterVersionOrAnUnknownFieldIsRefused() {
    for (String start : List.of("\"version\":2", "\"version\":1,\"more\":1")) {
      assertThatThrownBy(
              () -> PostgresDetails.parse(T, EVERY_FIELD.replace("\"version\":1", start)))
          .hasMessageContaining("`icewake resync public.t`")
          .isInstanceOfSatisfying(
              SetupException.class,
              e -> assertThat(e.problem().code()).isEqualTo("STATE_FORMAT_UNSUPPORTED"));
    }
  }
}
