package io.icewake.postgres.wal;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.LogEvent.Operation;
import io.icewake.source.RejectedValue;
import io.icewake.source.TableName;
import io.icewake.writer.Unchanged;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class PgOutputRowTest {
  private static final RelationMessage RELATION =
      new RelationMessage(
          new TableName("public", "t"),
          'd',
          List.of(
              new RelationMessage.Column("id", 23, -1, true),
              new RelationMessage.Column("v", 25, -1, false)),
          null);

  @Test
  void everyKindOfRowAndValueReadsBackAsItWasWritten() throws IOException {
    RelationMessage partition = RELATION.withPartition(new RelationMessage.Partition(16400, 731));
    List<PgOutputRow> rows =
        List.of(
            row(partition, Operation.INSERT, null, new Object[] {"1", "é日😀".repeat(30_000)}),
            row(RELATION, Operation.UPDATE, null, new Object[] {"1", ""}),
            row(
                RELATION,
                Operation.UPDATE,
                new Object[] {"1", null},
                new Object[] {"2", Unchanged.VALUE}),
            row(
                RELATION,
                Operation.DELETE,
                new Object[] {"2", new RejectedValue("\\x9d", "no Unicode form")},
                null));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    for (PgOutputRow row : rows) {
      row.write(new DataOutputStream(bytes));
    }

    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
    for (PgOutputRow row : rows) {
      PgOutputRow read = row.schema().read(row.tableId(), row.timeMicros(), in);

      assertThat(read).usingRecursiveComparison().isEqualTo(row);
      assertThat(read.schema()).isSameAs(row.schema());
      assertThat(read.sizeBytes()).isEqualTo(row.sizeBytes());
    }
    assertThat(in.read()).isEqualTo(-1);
  }

  private static PgOutputRow row(
      RelationMessage schema, Operation operation, Object[] before, Object[] after) {
    return new PgOutputRow("16384", 1_700_000_000_000_001L, schema, operation, before, after, 57);
  }
}
