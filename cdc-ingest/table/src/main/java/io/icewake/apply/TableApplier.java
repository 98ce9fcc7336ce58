package io.icewake.apply;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.Problem;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.RejectedValues;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.RejectedValue;
import io.icewake.writer.RowChange;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Takes one table's decoded changes through the column policy's decisions into its writer, and
 * commits them together with the values that were rejected on the way. One thread uses it at a
 * time, and after a failure of the writer it is spent.
 */
public final class TableApplier implements AutoCloseable {
  private final TableWriter writer;
  private final RejectedValues rejected;

  /** The rejected values of the last {@link #map}, which count only if that change is written. */
  private final List<Runnable> unwritten = new ArrayList<>();

  private boolean mapping;
  private TableRules rules;
  private @Nullable Supplier<RowMapper> mappers;
  private @Nullable RowMapper mapper;

  public TableApplier(TableRules rules, TableWriter writer, RejectedValues rejected) {
    this.rules = rules;
    this.writer = writer;
    this.rejected = rejected;
  }

  /** A mapper for rows of a source's shape. Used directly, it records rejected values at once. */
  public RowMapper mapperFor(TableShape source, ColumnDecisions decisions) {
    return new RowMapper(rules, source, decisions, this::reject);
  }

  /**
   * Sets the source's shape of the changes that follow, and has the writer evolve the table.
   *
   * @return false if only a new copy can reach that shape
   */
  public boolean reshape(TableShape source, ColumnDecisions decisions) {
    mappers = () -> mapperFor(source, decisions);
    mapper = mappers.get();
    return writer.reshape(mapper.shape());
  }

  /** The mapper of the last {@link #reshape}. */
  public RowMapper mapper() {
    return requireNonNull(mapper);
  }

  /** From now on records the values at which {@code source.on-bad-value} would stop. */
  public void recordBadValues() {
    rules = rules.recordingBadValues();
    mapper = requireNonNull(mappers).get();
  }

  /** Maps a change that has the shape of the last {@link #reshape}. */
  public RowChange map(RowChange decoded, long timeMicros) {
    return map(mapper(), decoded, timeMicros);
  }

  /** Maps a change for {@link #write}. If the caller skips that, the change leaves no trace. */
  public RowChange map(RowMapper with, RowChange decoded, long timeMicros) {
    unwritten.clear();
    mapping = true;
    try {
      return with.map(decoded, timeMicros);
    } finally {
      mapping = false;
    }
  }

  /** Declares that no live row has the key that a mapped change gives its row. */
  public void requireAbsent(RowChange change, Problem ifLive) {
    if (change instanceof RowChange.Insert insert) {
      writer.requireAbsent(insert.row(), ifLive.cause(), ifLive.fix());
    } else if (change instanceof RowChange.Update update) {
      writer.requireAbsent(update.row(), ifLive.cause(), ifLive.fix());
    }
  }

  /** Writes the change that was mapped last, and records its rejected values. */
  public void write(RowChange change, long timeMicros) {
    writer.apply(change, timeMicros);
    unwritten.forEach(Runnable::run);
    unwritten.clear();
  }

  /**
   * Commits the table, and then publishes its rejected values.
   *
   * @param notes is given the table's count of rejected values and the files that hold the new
   *     ones, and must store both: after a crash, those files are published again
   */
  public Stamp commit(String position, BiFunction<Long, List<String>, Map<String, String>> notes) {
    List<String> files = rejected.stage();
    Stamp stamp = writer.commit(position, notes.apply(rejected.count(), files));
    rejected.publish(files);
    return stamp;
  }

  public TableWriter writer() {
    return writer;
  }

  public RejectedValues rejected() {
    return rejected;
  }

  @Override
  public void close() {
    writer.close();
  }

  private void reject(String key, String column, RejectedValue value, long timeMicros) {
    if (mapping) {
      unwritten.add(() -> rejected.add(key, column, value, timeMicros));
    } else {
      rejected.add(key, column, value, timeMicros);
    }
  }
}
