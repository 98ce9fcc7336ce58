package io.icewake.simulation;

/**
 * Unwinds a killed process. Each call that its clean-up makes throws another, and has no effect.
 */
final class SimulatedCrash extends Error {
  private static final long serialVersionUID = 1L;

  SimulatedCrash() {
    super("killed", null, false, false);
  }
}
