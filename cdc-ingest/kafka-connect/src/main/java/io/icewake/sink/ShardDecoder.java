package io.icewake.sink;

import io.icewake.apply.TableApplier;
import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ChangeEnvelope.Operation;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.RecordErrorCode;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.sink.SchemaPlanner.Plan;
import io.icewake.sink.SchemaPlanner.Target;
import io.icewake.writer.Column;
import io.icewake.writer.ColumnRevision;
import io.icewake.writer.RowChange;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns a partition's envelopes into rows of the table's shape, and follows their schemas. */
final class ShardDecoder {
  private static final Logger LOG = LoggerFactory.getLogger(ShardDecoder.class);

  private record EnvelopeReader(
      EnvelopeDecoder decoder,
      Plan plan,
      int[] padded,
      List<Field> suspectValues,
      List<Field> suspectKeys,
      RowMapper mapper,
      RowProjection projection) {
    boolean fits(ChangeEnvelope envelope) {
      SourceOffset until = plan.until();
      return decoder.fits(envelope)
          && (until == null || until.isLaterThan(SourceOffset.inLogOrTime(envelope)));
    }
  }

  private final TableRules rules;
  private final ShardWriter shard;
  private final SchemaPlanner schemas;
  private final KeyChangeHandler keyChanges;
  private final TruncateTracker truncates;
  private final TableApplier applier;
  private final String placeholder;
  private final ConverterGuard values;
  private final ConverterGuard keys;
  private @Nullable TableShape stored;
  private String note = "";

  /** A snapshot's records may come between the log's, and with other columns. */
  private @Nullable EnvelopeReader snapshot;

  private @Nullable EnvelopeReader stream;
  private @Nullable EnvelopeReader tombstones;

  /** See {@link SchemaPlanner#checkSnapshot}. */
  private @Nullable SourceOffset checkedSnapshot;

  ShardDecoder(
      SinkSettings settings,
      TableRules rules,
      ShardWriter shard,
      SchemaPlanner schemas,
      KeyChangeHandler keyChanges,
      TruncateTracker truncates,
      TableApplier applier) {
    this.rules = rules;
    this.shard = shard;
    this.schemas = schemas;
    this.keyChanges = keyChanges;
    this.truncates = truncates;
    this.applier = applier;
    placeholder = settings.placeholder();
    values = settings.converter("value.converter");
    keys = settings.converter("key.converter");
  }

  /** The shape of the rows that come out, or null while the table is not known to exist. */
  @Nullable TableShape stored() {
    return stored;
  }

  /** Takes the table's columns, if another shard has created or revised it. */
  void followOthers() {
    if (!note.equals(shard.columnNote())) {
      reshape(shard::coverStored).ifPresent(shape -> adopt(shape, shard.columnNote()));
    }
  }

  /**
   * The new row or, of a delete, the key. The create of a key change may have unchanged values.
   *
   * @throws BlockedRecordException with the writer unharmed
   */
  @Nullable Object[] row(SinkRecord record, ChangeEnvelope envelope) {
    boolean isRead = envelope.operation() == Operation.READ;
    EnvelopeReader reader = isRead ? snapshot : stream;
    if (reader == null || !reader.fits(envelope) || isOfAnotherSnapshot(envelope)) {
      reader = follow(record, envelope);
      snapshot = isRead ? reader : snapshot;
      stream = isRead ? stream : reader;
    }
    return map(reader, record, envelope);
  }

  /** The key of a delete that has no other column. The table must exist. */
  @Nullable Object[] key(SinkRecord record, ChangeEnvelope tombstone) {
    EnvelopeReader reader = tombstones;
    if (reader == null || !reader.fits(tombstone)) {
      EnvelopeDecoder decoder = decoder(tombstone);
      do {
        reader = tryToRead(record, decoder, schemas.planForKey(decoder));
      } while (reader == null);
      tombstones = reader;
    }
    return map(reader, record, tombstone);
  }

  private @Nullable Object[] map(
      EnvelopeReader reader, SinkRecord record, ChangeEnvelope envelope) {
    RowChange change = reader.decoder.decode(envelope);
    if (record.value() instanceof Struct value
        && value.getWithoutDefault("after") instanceof Struct after) {
      values.check(rules.name(), after, reader.suspectValues);
    } else if (record.key() instanceof Struct key) {
      keys.check(rules.name(), key, reader.suspectKeys);
    }
    @Nullable Object[] row = RowProjection.rowOf(change);
    for (int index : reader.padded) {
      row[index] = withoutPadding(row[index]);
    }
    try {
      return reader.projection.project(
          RowProjection.rowOf(applier.map(reader.mapper, change, envelope.timeMicros())));
    } catch (TableStateException e) {
      // Only this record's key is at fault, and no change at the source takes it from the topic.
      throw new UnreadableRecordException(RecordErrorCode.RECORD_KEY_UNUSABLE, e.description(), "");
    }
  }

  private boolean isOfAnotherSnapshot(ChangeEnvelope envelope) {
    SourceOffset checked = checkedSnapshot;
    SourceOffset position = checked == null ? null : SourceOffset.ofSnapshot(envelope);
    return checked != null && position != null && position.compareTo(checked) != 0;
  }

  private EnvelopeDecoder decoder(ChangeEnvelope envelope) {
    EnvelopeDecoder decoder = EnvelopeDecoder.of(envelope, placeholder, List.of());
    if (decoder.shape().key().isEmpty()) {
      throw new UnreadableRecordException(
          RecordErrorCode.RECORD_KEY_UNUSABLE,
          "The record has no key, so the changes of one row may be in any partition.",
          "Give %s a primary key, set the source connector's message.key.columns and log whole old rows, or leave the topic out."
              .formatted(rules.name()));
    }
    return decoder;
  }

  /** A plan may refuse what another shard has resolved since, so it starts with a refresh. */
  private EnvelopeReader follow(SinkRecord record, ChangeEnvelope envelope) {
    EnvelopeDecoder decoder = decoder(envelope);
    shard.rows().refresh();
    while (true) {
      SourceOffset checked = schemas.checkSnapshot(envelope);
      Plan plan = schemas.plan(envelope, decoder, record.originalKafkaOffset() > 0);
      EnvelopeReader reader = tryToRead(record, decoder, plan);
      if (reader != null) {
        checkedSnapshot = envelope.operation() == Operation.READ ? checked : checkedSnapshot;
        return reader;
      }
    }
  }

  /** Null if another shard has revised the table since the plan was made. */
  private @Nullable EnvelopeReader tryToRead(
      SinkRecord record, EnvelopeDecoder decoder, Plan plan) {
    List<ColumnDecision> decisions = new ArrayList<>();
    List<Integer> padded = new ArrayList<>();
    for (Column column : decoder.shape().columns()) {
      Target target = plan.targets().get(column.name());
      if (target != null && target.unpadded()) {
        padded.add(decisions.size());
      }
      Treatment treatment = target == null ? Treatment.DROP : target.treatment();
      decisions.add(new ColumnDecision(column.id(), column.name(), treatment, null));
    }
    RowMapper mapper = applier.mapperFor(decoder.shape(), new ColumnDecisions(decisions));
    TableShape wanted = plan.inTable(mapper.shape());
    ColumnRevision revision = new ColumnRevision(plan.drops(), plan.renames(), wanted, plan.note());
    String basis = shard.columnNote();
    TableShape shape = reshape(() -> shard.revise(revision, basis)).orElse(null);
    if (shape == null) {
      return null;
    }
    if (!plan.drops().isEmpty()) {
      LOG.warn(
          "{} is dropped from {}, since the records of {} have lost it. The source has dropped it, or generates it and does not log it.",
          String.join(", ", plan.drops()),
          rules.identifier(),
          rules.name());
    }
    adopt(shape, plan.note());
    List<String> written = SchemaPlanner.names(mapper.shape());
    return new EnvelopeReader(
        decoder,
        plan,
        padded.stream().mapToInt(index -> index).toArray(),
        record.value() instanceof Struct value
            ? values.suspects(value.schema().field("after").schema(), written)
            : List.of(),
        record.key() instanceof Struct key ? keys.suspects(key.schema(), written) : List.of(),
        mapper,
        new RowProjection(wanted, shape));
  }

  private Optional<TableShape> reshape(Supplier<Optional<TableShape>> change) {
    keyChanges.flushDeletes();
    Optional<TableShape> shape = change.get();
    if (shape.isPresent()) {
      truncates.apply();
    }
    return shape;
  }

  private void adopt(TableShape shape, String itsNote) {
    if (!shape.equals(stored) || !itsNote.equals(note)) {
      stored = shape;
      note = itsNote;
      snapshot = null;
      stream = null;
      tombstones = null;
    }
  }

  private static @Nullable Object withoutPadding(@Nullable Object value) {
    if (value instanceof List<?> list) {
      List<@Nullable Object> elements = new ArrayList<>(list.size());
      list.forEach(element -> elements.add(withoutPadding(element)));
      return elements;
    }
    if (value instanceof String text) {
      int end = text.length();
      while (end > 0 && text.charAt(end - 1) == ' ') {
        end--;
      }
      return text.substring(0, end);
    }
    return value;
  }
}
