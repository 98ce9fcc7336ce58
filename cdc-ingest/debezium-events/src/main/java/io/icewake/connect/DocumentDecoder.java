package io.icewake.connect;

import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.types.Types;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** Decodes MongoDB's documents into two columns of JSON: the id, and the whole document. */
final class DocumentDecoder implements EnvelopeDecoder {
  private static final String ID = "_id";
  private static final TableShape SHAPE =
      new TableShape(List.of(column(ID), column("document")), List.of(0));

  DocumentDecoder(List<String> key) {
    if (!key.isEmpty() && !key.equals(List.of(ID))) {
      throw RecordErrorCode.RECORD_KEY_UNUSABLE.exception(
          "A collection's key is always _id.", "Remove the `key` setting.");
    }
  }

  @Override
  public boolean fits(ChangeEnvelope envelope) {
    return envelope.isDocument();
  }

  @Override
  public TableShape shape() {
    return SHAPE;
  }

  @Override
  public Set<String> filledColumns() {
    return Set.of();
  }

  @Override
  public RowChange decode(ChangeEnvelope envelope) {
    return switch (envelope.operation()) {
      case READ, CREATE -> new RowChange.Insert(row(envelope));
      case UPDATE -> new RowChange.Update(null, row(envelope));
      case DELETE -> new RowChange.Delete(new @Nullable Object[] {id(envelope), null});
      case TRUNCATE -> new RowChange.Truncate();
    };
  }

  private static @Nullable Object[] row(ChangeEnvelope envelope) {
    if (!(envelope.after() instanceof String document)) {
      throw RecordErrorCode.RECORD_INCOMPLETE.exception(
          "An update lacks its document.",
          "Set capture.mode to change_streams_update_full and, for post-images, enable changeStreamPreAndPostImages on the collection.");
    }
    return new @Nullable Object[] {id(envelope), ExtendedJson.document(document)};
  }

  private static String id(ChangeEnvelope envelope) {
    Struct key = envelope.key();
    if (key == null || !(ChangeEnvelope.field(key, "id") instanceof String id)) {
      throw RecordErrorCode.RECORD_MALFORMED.exception(
          "A document's record has no id in its key.",
          "Remove any transform that changes the key.");
    }
    return ExtendedJson.id(id);
  }

  private static Column column(String name) {
    return new Column(RelationalDecoder.columnId(name), name, Types.StringType.get());
  }
}
