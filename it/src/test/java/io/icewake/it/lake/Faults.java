package io.icewake.it.lake;

/** What a test can do to a catalog or a store. */
interface Faults {
  /** Only a commit to the table {@code events} has this text. */
  String COMMIT = "/events/metadata/";

  /** Stops the next commit to {@code events} before its writer hears how it went. */
  void holdNextCommit();

  boolean isHolding();

  /** Fails what is under way, and all that follows. */
  void goDown();

  void comeBack();
}
