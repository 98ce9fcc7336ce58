package io.icewake.replication;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.icewake.config.ColumnRule;
import io.icewake.failure.SetupException;
import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.TableRules;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.spool.SliceCodec;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import io.icewake.writer.WriterErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * What the pipeline stores with each commit of a table, to carry on from exactly those rows.
 *
 * @param copy names the copy that the rows descend from
 * @param rules {@link TableRules#copyDigest}
 * @param columns null where every column is approved and no rule applies, and in format 1
 * @param columnRules only in format 1: by column id, the entry that excludes or hashes it
 * @param rejectedFiles the commit's own rejected values, for {@link RejectedValues#publish}
 * @param missed for a history, the last change that the log did not carry
 * @param archive the rows of dropped partitions that stay, in {@link SliceCodec}'s form
 */
public record CommitMetadata(
    String copy,
    String rules,
    StoredTable source,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable ColumnDecisions columns,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Map<Integer, String> columnRules,
    long rejectedValues,
    List<String> rejectedFiles,
    @Nullable String missed,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String archive) {
  private static final String KEY = "pipeline";

  public static CommitMetadata of(Stamp stamp) {
    try {
      return parse(stamp.notes().getOrDefault(KEY, ""));
    } catch (SetupException e) {
      throw new TableStateException(
          WriterErrorCode.TABLE_PROPERTIES_DAMAGED,
          "The icewake properties of its Iceberg table are damaged.",
          "Drop that table.");
    }
  }

  /** Among a table's stored notes, if a daemon wrote those. */
  public static Optional<CommitMetadata> find(Map<String, String> metadata) {
    return Optional.ofNullable(metadata.get(KEY)).map(CommitMetadata::parse);
  }

  static CommitMetadata parse(String json) {
    return Json.read(json, CommitMetadata.class, "a table's icewake properties");
  }

  static CommitMetadata of(
      String copy,
      TableRules rules,
      DecidedTable table,
      long rejectedValues,
      List<String> rejectedFiles,
      @Nullable String missed,
      Slice archived) {
    boolean ruled = rules.policy().hasRules() || table.decisions().hidesAny();
    return new CommitMetadata(
        copy,
        rules.copyDigest(),
        StoredTable.of(table.table()),
        ruled ? table.decisions() : null,
        null,
        rejectedValues,
        rejectedFiles,
        missed,
        archived.equals(Slice.none()) ? null : SliceCodec.encode(archived));
  }

  public DecidedTable decided(Source reader, TableRules settings) {
    return new DecidedTable(table(reader, settings), decisions(settings.hiding()));
  }

  /** The source's table, under the name that it has now. */
  public SourceTable table(Source reader, TableRules settings) {
    SourceTable stored = source.table(reader);
    return stored.name().equals(settings.name()) ? stored : reader.renamed(stored, settings.name());
  }

  /** The rows that stay although the source lacks them, as long as the settings ask for that. */
  public Slice archived(TableRules settings) {
    return archive != null && settings.keepsDroppedPartitions()
        ? SliceCodec.decode(archive)
        : Slice.none();
  }

  /**
   * What the rows were written under. Where no decisions are stored, what is mirrored is approved.
   *
   * @param hiding tells a hashed column from an excluded one in format 1
   */
  public ColumnDecisions decisions(Map<String, ColumnRule> hiding) {
    if (columns != null) {
      return columns;
    }
    List<ColumnDecision> found = new ArrayList<>();
    for (StoredColumn column : source.columns) {
      String entry = columnRules == null ? null : columnRules.get(column.id);
      ColumnRule rule =
          entry == null ? ColumnRule.KEEP : hiding.getOrDefault(entry, ColumnRule.DROP);
      found.add(new ColumnDecision(column.id, column.name, Treatment.of(rule), entry));
    }
    return new ColumnDecisions(found);
  }

  /** See {@link TableRules#outdate}. */
  public boolean areOutdatedBy(TableRules settings) {
    return settings.outdate(rules, decisions(settings.hiding()));
  }

  Map<String, String> stored() {
    return Map.of(KEY, Json.write(this));
  }

  /** The stored form of a {@link SourceTable}. */
  public record StoredTable(
      TableName name, String id, List<StoredColumn> columns, List<Integer> key, String details) {
    static StoredTable of(SourceTable table) {
      return new StoredTable(
          table.name(),
          table.id(),
          table.shape().columns().stream().map(StoredColumn::of).toList(),
          table.shape().key(),
          table.details().toJson());
    }

    public SourceTable table(Source source) {
      return new SourceTable(
          name,
          id,
          new TableShape(columns.stream().map(StoredColumn::column).toList(), key),
          source.details(name, details));
    }
  }

  /**
   * A column whose type is the only field of a schema in Iceberg's JSON, unless it is primitive.
   */
  public record StoredColumn(int id, String name, String type) {
    /** Clear of the ids that a source gives to the elements of lists and maps. */
    private static final int FIELD = 1_000_000;

    static StoredColumn of(Column column) {
      Type type = column.type();
      return new StoredColumn(
          column.id(),
          column.name(),
          type.isPrimitiveType()
              ? type.toString()
              : SchemaParser.toJson(new Schema(Types.NestedField.optional(FIELD, "column", type))));
    }

    Column column() {
      return new Column(
          id,
          name,
          type.startsWith("{")
              ? SchemaParser.fromJson(type).findType(FIELD)
              : Types.fromPrimitiveString(type));
    }
  }
}
