package io.icewake.sink;

/**
 * A record must wait until the settings, or what another shard has yet to read, say how to take it.
 * Nothing of it is taken, so the shard can still commit what came before it.
 */
final class BlockedRecordException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Suspension.Kind kind;

  BlockedRecordException(Suspension.Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  Suspension suspension() {
    return new Suspension(kind, String.valueOf(getMessage()), null);
  }
}
