package io.icewake.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.rows.TableRules;
import io.icewake.source.PartitionChange;
import io.icewake.source.PartitionChange.Remaining;
import io.icewake.source.TableName;
import io.icewake.spool.SliceCodec;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class UnloggedSlicesTest {
  private static final TableShape SHAPE =
      new TableShape(List.of(new Column(1, "id", Types.IntegerType.get())), List.of(0));
  private static final Slice LOW = new Slice.Range(List.of(1), List.of(0), List.of(10));

  private final UnloggedSlices slices =
      new UnloggedSlices(
          new TableRules(SampleSettings.of("", ""), new TableName("public", "t")), Slice.none());

  @Test
  void aDroppedPartitionIsReadOnlyIfARowMayHaveEnteredItsBoundsSince() {
    slices.take(new PartitionChange(LOW, true, Remaining.LOGGED, "dropped"), SHAPE, rows -> true);

    assertThat(slices.absorbs(new RowChange.Insert(new Object[] {10}), SHAPE)).isFalse();
    assertThat(slices.absorbs(new RowChange.Update(null, new Object[] {5}), SHAPE)).isTrue();
    assertThat(slices.outdated()).isEqualTo(LOW);
    assertThat(slices.toRead()).isEqualTo(Slice.none());

    assertThat(slices.absorbs(new RowChange.Update(new Object[] {50}, new Object[] {5}), SHAPE))
        .isFalse();
    assertThat(slices.toRead()).isEqualTo(LOW);
  }

  @Test
  void boundsOnAColumnThatIsNotStoredOutdateTheWholeTable() {
    Slice hidden = new Slice.Range(List.of(2), List.of(0), List.of(10));
    slices.take(new PartitionChange(hidden, true, Remaining.NONE, "dropped"), SHAPE, rows -> true);

    assertThat(slices.toRead()).isEqualTo(Slice.all());
  }

  @Test
  void aStoredSliceComesBackEqual() {
    Slice values =
        new Slice.Values(
            List.of(2, 3),
            Set.of(Arrays.asList("it's", null), List.of("", new BigDecimal("1.50"))));
    Slice slice =
        Slice.anyOf(List.of(LOW, values))
            .without(new Slice.Range(List.of(4), List.of(7L), List.of()));

    assertThat(SliceCodec.decode(SliceCodec.encode(slice))).isEqualTo(slice);
  }
}
