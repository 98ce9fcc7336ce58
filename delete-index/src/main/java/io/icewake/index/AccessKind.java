package io.icewake.index;

/** Why an entry is stored, which sets its heat. The entries with the least heat leave first. */
enum AccessKind {
  /** Loaded or moved: says nothing of how often the key changes. */
  COLD,
  WRITTEN,
  /** Written, and the change counts call the key hot. */
  HOT;

  static final int MAX_HEAT = 15;

  /** Returns the heat, from 1 up, of an entry that had the given one, or 0 if it is new. */
  int heatAfter(int heat) {
    return switch (this) {
      case COLD -> Math.max(1, heat);
      case WRITTEN -> Math.min(MAX_HEAT - 1, Math.max(2, heat + 1));
      case HOT -> MAX_HEAT;
    };
  }
}
