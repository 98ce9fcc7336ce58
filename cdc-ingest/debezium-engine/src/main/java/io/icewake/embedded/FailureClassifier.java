package io.icewake.embedded;

/** Turns what a connector threw into an outage or a fault of the set-up, with no secret in it. */
@FunctionalInterface
public interface FailureClassifier {
  /** A connector that was {@code running} had good settings, so its failure may well pass. */
  RuntimeException classify(Throwable failure, boolean running);
}
