package io.icewake.rows;

import io.icewake.source.Finding;

/** A table cannot be written at all until the settings approve some of its columns. */
public final class HeldBackException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final transient Finding finding;
  private final transient DecidedTable decided;

  HeldBackException(Finding finding, DecidedTable decided) {
    super(finding.problem().message());
    this.finding = finding;
    this.decided = decided;
  }

  public Finding finding() {
    return finding;
  }

  public DecidedTable decided() {
    return decided;
  }
}
