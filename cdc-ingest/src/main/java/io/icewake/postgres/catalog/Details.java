package io.icewake.postgres.catalog;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import io.icewake.failure.SetupException;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/**
 * The content of {@link SourceTable#details}. Equal details have equal text.
 *
 * @param catalog the latest that was seen of the table
 * @param behind the columns at the reader's place in the log, if they are not yet the catalog's
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Details(int version, Definition catalog, @Nullable Columns behind) {
  private static final int VERSION = 1;
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS);

  public static Details of(Definition catalog, Columns logged) {
    return new Details(VERSION, catalog, logged.equals(catalog.columns()) ? null : logged);
  }

  public static Details of(SourceTable table) {
    try {
      JsonNode tree = JSON.readTree(table.details());
      if (tree.path("version").asInt() == VERSION) {
        return JSON.treeToValue(tree, Details.class);
      }
    } catch (JsonProcessingException e) {
      throw new SetupException(unreadable(table), e);
    }
    throw new SetupException(unreadable(table));
  }

  private static String unreadable(SourceTable table) {
    return "This version of icewake cannot read the stored description of %s. Use the version that wrote it, or run `icewake resync %s`."
        .formatted(table.name(), table.name());
  }

  /** The columns at the reader's place in the log. */
  public Columns columns() {
    return behind == null ? catalog.columns() : behind;
  }

  public SourceTable table(TableName name, String id) {
    try {
      return new SourceTable(name, id, columns().shape(), JSON.writeValueAsString(this));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
