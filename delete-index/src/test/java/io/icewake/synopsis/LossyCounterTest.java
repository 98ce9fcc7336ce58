package io.icewake.synopsis;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class LossyCounterTest {
  private static final int LENGTH = 8000;

  @Example
  void followsTheWorkedExampleWindowByWindow() {
    LossyCounter counter = new LossyCounter(5);
    List<String> states = new ArrayList<>();
    for (String window : List.of("12235", "51123", "33312", "01135")) {
      window.chars().forEach(digit -> counter.add(0, digit - '0'));
      states.add(
          counter.entries(0).stream()
              .sorted(Comparator.comparingLong(LossyCounter.Entry::low))
              .map(e -> "%d:(%d,%d)".formatted(e.low(), e.atLeast(), e.atMost() - e.atLeast()))
              .collect(Collectors.joining(" ")));
    }
    assertThat(states)
        .containsExactly(
            "2:(2,0)", "1:(2,1) 2:(3,0)", "1:(3,1) 2:(4,0) 3:(3,2)", "1:(5,1) 3:(4,2)");
  }

  @Property(tries = 40, seed = "1")
  void boundsEveryCountWithinEpsilon(
      @ForAll Workload workload,
      @ForAll long seed,
      @ForAll @IntRange(min = 5, max = 500) int window) {
    double[] exact = new double[LENGTH];
    LossyCounter counter = count(workload.keys(seed, LENGTH, 1000), window, exact);
    assertBounds(counter, exact, 0);
    assertThat(counter.error()).isLessThanOrEqualTo(2L * LENGTH / window);
    if (workload == Workload.ZIPF || workload == Workload.DISTINCT) {
      assertThat(counter.error()).isEqualTo(LENGTH / window);
    }
  }

  @Example
  void keepsItsBoundsOnAStreamThatOverfillsItsTable() {
    // Ever rarer keys that each just outlast the stream: the worst case for the table's size.
    List<Long> keys = new ArrayList<>();
    long key = 0;
    for (int repeats = 16; repeats >= 1; repeats--) {
      for (int count = 0; count < 256 / (repeats + 1); count++, key++) {
        for (int repeat = 0; repeat <= repeats; repeat++) {
          keys.add(key);
        }
      }
    }
    double[] exact = new double[LENGTH];
    LossyCounter counter = count(keys.stream().mapToLong(Long::longValue).toArray(), 256, exact);
    assertBounds(counter, exact, 0);
    assertThat(counter.error()).isBetween(keys.size() / 256L + 1, 2L * keys.size() / 256);
  }

  @Property(tries = 40, seed = "2")
  void boundsTheSumOfMergedStreams(
      @ForAll Workload first,
      @ForAll Workload second,
      @ForAll long seed,
      @ForAll @IntRange(min = 5, max = 500) int window) {
    double[] exact = new double[LENGTH];
    LossyCounter counter = count(first.keys(seed, LENGTH, 1000), window, exact);
    counter.merge(count(second.keys(~seed, LENGTH, 1000), 200, exact));
    assertBounds(counter, exact, 0);
    assertThat(counter.error()).isLessThanOrEqualTo(2L * 2 * LENGTH / Math.min(window, 200));
  }

  @Property(tries = 20, seed = "3")
  void boundsCountsThatHalveWithAge(@ForAll Workload workload, @ForAll long seed) {
    double[] exact = new double[LENGTH];
    LossyCounter counter = new LossyCounter(64);
    long[] keys = workload.keys(seed, LENGTH, 1000);
    for (int at = 0; at < LENGTH; at++) {
      counter.add(0, keys[at]);
      exact[(int) keys[at]]++;
      if (at % 900 == 899) {
        counter.age();
        for (int key = 0; key < LENGTH; key++) {
          exact[key] /= 2;
        }
        assertBounds(counter, exact, 1);
      }
    }
    assertBounds(counter, exact, 1);
  }

  private static LossyCounter count(long[] keys, int window, double[] exact) {
    LossyCounter counter = new LossyCounter(window);
    for (long key : keys) {
      counter.add(0, key);
      exact[(int) key]++;
    }
    return counter;
  }

  private static void assertBounds(LossyCounter counter, double[] exact, int rounding) {
    for (int key = 0; key < exact.length; key++) {
      long lower = counter.atLeast(0, key);
      long upper = counter.atMost(0, key);
      if (lower > exact[key] || upper < exact[key] || upper - lower > counter.error() + rounding) {
        throw new AssertionError(
            "Key %d has count %s, bounds %d to %d, and error %d"
                .formatted(key, exact[key], lower, upper, counter.error()));
      }
    }
  }
}
