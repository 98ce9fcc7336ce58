package io.icewake.writer.feed;

import io.icewake.writer.WriterErrorCode;
import io.icewake.writer.WriterException;

/** The feed cannot give what was asked for. The message names the cause, and holds no row. */
public final class FeedException extends WriterException {
  private static final long serialVersionUID = 1L;

  /** What stands in the way. */
  public enum Reason {
    /** A point is not in the table, or no longer. */
    NO_SUCH_POINT,
    /** Both ends are there, but not the commits between them. A net difference is still exact. */
    BROKEN_RANGE,
    /** The consumer's tag is not where this process left it. */
    PLACE_CHANGED,
    /** The request makes no sense for this table. */
    INVALID
  }

  private final Reason reason;

  FeedException(Reason reason, String description) {
    this(reason, description, "");
  }

  FeedException(Reason reason, String description, String fix) {
    super(
        switch (reason) {
          case NO_SUCH_POINT -> WriterErrorCode.FEED_NO_SUCH_POINT;
          case BROKEN_RANGE -> WriterErrorCode.FEED_BROKEN_RANGE;
          case PLACE_CHANGED -> WriterErrorCode.FEED_PLACE_CHANGED;
          case INVALID -> WriterErrorCode.FEED_INVALID;
        },
        description,
        fix,
        null);
    this.reason = reason;
  }

  public Reason reason() {
    return reason;
  }
}
