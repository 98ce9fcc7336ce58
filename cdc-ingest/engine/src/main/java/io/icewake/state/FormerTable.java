package io.icewake.state;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.icewake.source.TableName;
import java.time.Instant;
import java.util.List;
import org.apache.iceberg.catalog.TableIdentifier;

/**
 * An Iceberg table that the pipeline once kept up to date, and that the settings no longer name.
 *
 * @param target the levels of its name
 * @param asOf it has all that the source had committed by then
 */
public record FormerTable(TableName source, List<String> target, Instant asOf) {
  public static FormerTable of(TableName source, TableIdentifier target, Instant asOf) {
    return new FormerTable(source, TableCheckpoint.levels(target), asOf);
  }

  @JsonIgnore
  public TableIdentifier identifier() {
    return TableIdentifier.of(target.toArray(String[]::new));
  }
}
