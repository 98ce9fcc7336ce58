package io.icewake.synopsis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.Arrays;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class MomentsTest {
  /** So far from zero that a sum of squares would lose the variance altogether. */
  private static final double OFFSET = 1e10;

  @Property(tries = 40, seed = "1")
  void matchesExactSumsAfterMergingAndRemoval(
      @ForAll Workload workload, @ForAll long seed, @ForAll @IntRange(max = 4000) int cut) {
    long[] values = workload.keys(seed, 4000, 1000);
    Moments moments = new Moments();
    Moments other = new Moments();
    Arrays.stream(values, 0, cut).forEach(value -> moments.add(OFFSET + value));
    Arrays.stream(values, cut, 4000).forEach(value -> other.add(OFFSET + value));
    moments.merge(other);
    assertMatches(moments, values);
    Arrays.stream(values, 0, 2000).forEach(value -> moments.remove(OFFSET + value));
    assertMatches(moments, Arrays.copyOfRange(values, 2000, 4000));
  }

  @Example
  void isZeroWhenEmptyAndRefusesWhatIsNotANumber() {
    Moments moments = new Moments();
    moments.merge(new Moments());
    moments.add(3);
    moments.remove(3);
    assertThatIllegalArgumentException().isThrownBy(() -> moments.add(Double.NaN));
    assertThat(new double[] {moments.count(), moments.mean(), moments.standardDeviation()})
        .containsOnly(0);
  }

  private static void assertMatches(Moments moments, long[] values) {
    long count = values.length;
    long sum = Arrays.stream(values).sum();
    long squares = Arrays.stream(values).map(value -> value * value).sum();
    assertThat(moments.count()).isEqualTo(count);
    assertThat(moments.mean()).isCloseTo(OFFSET + (double) sum / count, withinPercentage(1e-10));
    assertThat(moments.variance())
        .isCloseTo((double) (count * squares - sum * sum) / count / count, withinPercentage(1e-2));
  }
}
