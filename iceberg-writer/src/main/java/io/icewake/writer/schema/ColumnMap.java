package io.icewake.writer.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.writer.TableMode;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.zip.CRC32;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types.NestedField;

/**
 * What the schema alone cannot say about a table's columns. It is stored with the table.
 *
 * @param fields the field id of each source column id
 * @param retired the source column id of each field that only holds older values
 * @param key field ids
 * @param terms the field id that each partition term was found to mean, which a rename keeps
 * @param lastFieldId the highest that a file may hold. A column that comes and goes within one
 *     commit is in no schema, so the catalog never hears of its id.
 * @param fingerprint of the schema, to tell whether another engine has changed it
 * @param sourceNames by field id, the source's name for each column that is or was stored under
 *     another
 */
public record ColumnMap(
    TableMode mode,
    Map<Integer, Integer> fields,
    Map<Integer, Integer> retired,
    List<Integer> key,
    List<Term> terms,
    int lastFieldId,
    int fingerprint,
    Map<Integer, String> sourceNames) {

  /** A partition term as the user wrote it, and the field that it names. */
  public record Term(String text, int field) {}

  ColumnMap withTerms(List<Term> next) {
    return new ColumnMap(mode, fields, retired, key, next, lastFieldId, fingerprint, sourceNames);
  }

  /** What the source calls the column that a field holds. */
  public String sourceName(NestedField field) {
    return sourceNames.getOrDefault(field.fieldId(), field.name());
  }

  /** From the source's name to the table's, for the columns where those differ. */
  public SortedMap<String, String> storedNames(Schema schema) {
    SortedMap<String, String> names = new TreeMap<>();
    for (NestedField field : schema.columns()) {
      if (sourceNames.containsKey(field.fieldId()) && !retired.containsKey(field.fieldId())) {
        names.put(sourceName(field), field.name());
      }
    }
    return names;
  }

  /** Covers ids, names and types, and so not comments or the order of columns. */
  public static int fingerprint(Schema schema) {
    int sum = 0;
    for (NestedField field : schema.columns()) {
      CRC32 checksum = new CRC32();
      checksum.update((field.fieldId() + " " + field.type() + " " + field.name()).getBytes(UTF_8));
      sum += (int) checksum.getValue();
    }
    return sum;
  }
}
