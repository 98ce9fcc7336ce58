package io.icewake.state;

import io.icewake.source.TableName;
import java.time.Instant;
import java.util.List;

/**
 * How a mirrored table came by its name at the source. It keeps its Iceberg table, and the settings
 * for its earlier names.
 *
 * @param earlier the first of them first
 * @param time when the last rename was noticed
 */
public record TableRename(List<TableName> earlier, Instant time) {}
