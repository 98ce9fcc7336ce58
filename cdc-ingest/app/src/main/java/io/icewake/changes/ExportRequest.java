package io.icewake.changes;

import io.icewake.writer.feed.Point;
import org.jspecify.annotations.Nullable;

/**
 * The range and the rows to export.
 *
 * @param from null for the consumer's position, or with no consumer for the table's start
 */
public record ExportRequest(
    @Nullable Point from,
    Point to,
    boolean net,
    RowStream stream,
    @Nullable String consumer,
    boolean follow) {}
