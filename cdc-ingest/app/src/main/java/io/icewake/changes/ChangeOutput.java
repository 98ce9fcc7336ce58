package io.icewake.changes;

import io.icewake.writer.feed.Change;
import io.icewake.writer.feed.ChangeSet;

/** Where changes go. */
public interface ChangeOutput {
  /** Writes one set, and shows it to whoever reads the output. */
  void write(ChangeSet set, RowStream stream);

  /** Makes what was written outlast this machine's crash, as far as the output can. */
  void sync();

  /** The letter that Debezium has for an operation. */
  static String code(Change.Op op) {
    return switch (op) {
      case READ -> "r";
      case INSERT -> "c";
      case UPDATE -> "u";
      case DELETE -> "d";
    };
  }
}
