package io.icewake.synopsis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.Arrays;
import java.util.stream.LongStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class CountingBloomFilterTest {
  @Property(tries = 40, seed = "1")
  void neverCallsAHeldHashAbsentThroughMergingFoldingAndRemoval(
      @ForAll Workload workload,
      @ForAll long seed,
      @ForAll @IntRange(min = 1, max = 16) int pages,
      @ForAll @IntRange(min = 1, max = 5) int probes) {
    long[] hashes = hashes(workload, seed, 6000);
    CountingBloomFilter filter = new CountingBloomFilter(pages, probes);
    CountingBloomFilter other = new CountingBloomFilter(pages, probes);
    Arrays.stream(hashes, 0, 3000).forEach(filter::add);
    Arrays.stream(hashes, 3000, 6000).forEach(other::add);
    filter.merge(other);
    for (int from = 0; from < 6000; from += 1000) {
      assertThat(Arrays.stream(hashes, from, 6000).allMatch(filter::mayContain)).isTrue();
      Arrays.stream(hashes, from, from + 1000).forEach(filter::remove);
      filter.fold();
    }
  }

  @Property(tries = 12, seed = "2")
  void errsAsOftenAsItStates(@ForAll Workload workload, @ForAll long seed) {
    long[] hashes = hashes(workload, seed, 30_000);
    long distinct = Arrays.stream(hashes).distinct().count();
    int pairs = (int) (distinct * 5 / CountingBloomFilter.PAGE_COUNTERS) + 1;
    CountingBloomFilter filter = new CountingBloomFilter(2 * pairs, 5);
    Arrays.stream(hashes).forEach(filter::add);
    assertThat(falsePositives(filter)).isLessThan(0.0125);
    assertThat(filter.fold()).isTrue();
    assertThat(falsePositives(filter) / filter.falsePositiveRate(distinct)).isBetween(0.85, 1.15);
  }

  @Example
  void isEmptyAgainOnceAllIsRemoved() {
    long[] hashes = hashes(Workload.DISTINCT, 1, 2000);
    CountingBloomFilter filter = new CountingBloomFilter(10, 5);
    Arrays.stream(hashes).forEach(filter::add);
    Arrays.stream(hashes).forEach(filter::remove);
    assertThat(Arrays.stream(hashes).anyMatch(filter::mayContain)).isFalse();
    assertThatIllegalStateException().isThrownBy(() -> filter.remove(hashes[0]));
  }

  @Example
  void takesNothingBackFromAFullCounter() {
    CountingBloomFilter filter = new CountingBloomFilter(1, 3);
    LongStream.range(0, 40).forEach(unused -> filter.add(7));
    LongStream.range(0, 39).forEach(unused -> filter.remove(7));
    assertThat(filter.mayContain(7)).isTrue();
  }

  private static long[] hashes(Workload workload, long seed, int length) {
    long[] keys = workload.keys(seed, length, length);
    return Arrays.stream(keys).map(key -> KeyHash.of(seed, key)).toArray();
  }

  private static double falsePositives(CountingBloomFilter filter) {
    return LongStream.range(-50_000, 0)
            .filter(key -> filter.mayContain(KeyHash.of(0, key - 1_000_000)))
            .count()
        / 50_000.0;
  }
}
