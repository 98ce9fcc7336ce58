package io.icewake.simulation;

import java.util.Set;

/** Chooses the faults of a run. */
interface FaultInjector {
  /** The fault that strikes at this call, or null. */
  Fault choose(ExternalCall call);

  /** Strikes now and then, most often at commits, and more often if it has few kinds of fault. */
  static FaultInjector atRandom(Set<Fault> faults, SeededRandom random) {
    double boost = faults.size() <= 2 ? 4 : 1;
    return call -> {
      for (Fault fault : faults) {
        if (fault.canStrike(call) && random.chance(boost * rate(fault, call))) {
          return fault;
        }
      }
      return null;
    };
  }

  private static double rate(Fault fault, ExternalCall call) {
    double weight = call == ExternalCall.COMMIT ? 6 : 1;
    return switch (fault) {
      case LOST_REPLY, FALSE_CONFLICT -> 0.08;
      case LATE_COMMIT, COPY_INTERRUPTED -> 0.04;
      case SOURCE_FAILS_ONCE -> 0.01;
      case SOURCE_GOES_DOWN -> 0.005;
      case FOREIGN_REWRITE, FOREIGN_EXPIRY -> 0.004 * weight;
      case STORAGE_FAILS_ONCE, CATALOG_FAILS_ONCE, DISK_FILLS -> 0.003 * weight;
      case TABLE_REFUSED -> 0.01;
      case CRASH, PAUSED_OWNER, STORAGE_GOES_DOWN, CATALOG_GOES_DOWN -> 0.0015 * weight;
    };
  }
}
