package io.icewake.connect;

import io.icewake.source.RejectedValue;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.connect.data.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Decodes the envelopes of one table for as long as its Connect schemas stay the same. One thread
 * uses it at a time. Its methods throw {@link UnreadableRecordException}.
 */
public sealed interface EnvelopeDecoder permits RelationalDecoder, DocumentDecoder {
  /** What Debezium sends for a value that it does not have, unless it is told otherwise. */
  String DEFAULT_PLACEHOLDER = "__debezium_unavailable_value";

  /** A parameter of an optional field's schema whose column is NOT NULL all the same. */
  String REQUIRED = "icewake.required";

  /**
   * The decoder for envelopes like this one. A truncate has no key, so its decoder's shape has none
   * either: decode it with the decoder at hand.
   *
   * @param placeholder the connector's {@code unavailable.value.placeholder}
   * @param key the columns of the key, for a table whose records have none; else empty
   */
  static EnvelopeDecoder of(ChangeEnvelope envelope, String placeholder, List<String> key) {
    return envelope.isDocument()
        ? ofDocuments(key)
        : ofRows(envelope.value().schema(), envelope.keySchema(), placeholder, key);
  }

  /** As {@link #of}, for a table of which only the schemas of envelope and key are at hand. */
  static EnvelopeDecoder ofRows(
      Schema envelope, @Nullable Schema keySchema, String placeholder, List<String> key) {
    return new RelationalDecoder(envelope, keySchema, placeholder, key);
  }

  /** As {@link #of}, for any of MongoDB's collections. */
  static EnvelopeDecoder ofDocuments(List<String> key) {
    return new DocumentDecoder(key);
  }

  /** Whether {@link #decode} can take this envelope of the same table. True for any truncate. */
  boolean fits(ChangeEnvelope envelope);

  /**
   * Connect schemas have no column numbers, so a column's id follows from its name alone, and a
   * rename looks like a drop and an add.
   */
  TableShape shape();

  /**
   * The columns that the source may have filled by itself when they were added: those that are NOT
   * NULL, have a default, or are of a type whose default Debezium leaves out.
   */
  Set<String> filledColumns();

  /** The source's own type in capitals, for each column for which the connector propagates it. */
  default Map<String, String> sourceTypes() {
    return Map.of();
  }

  /**
   * The change in the form of {@link #shape}. Any value may be {@link RejectedValue}, and an
   * update's may be {@link Unchanged}. Each half of a key change is taken by itself, so its create
   * may have {@link Unchanged} values too, which the caller must fill in.
   */
  RowChange decode(ChangeEnvelope envelope);

  /**
   * Takes the create of a {@linkplain ChangeEnvelope#isHalfOfKeyChange key change} as the update
   * that it was, for a caller that leaves out the delete. Values that were not sent are then kept.
   */
  default RowChange decodeKeyChange(ChangeEnvelope create) {
    return decode(create);
  }
}
