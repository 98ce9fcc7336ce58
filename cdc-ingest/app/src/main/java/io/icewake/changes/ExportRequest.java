package io.icewake.changes;

import io.icewake.writer.feed.Point;
import org.jspecify.annotations.Nullable;

/**
 * What to deliver.
 *
 * @param from null for the consumer's place, or with no consumer for the table's start
 */
public record ExportRequest(
    @Nullable Point from,
    Point to,
    boolean net,
    RowStream stream,
    @Nullable String consumer,
    boolean follow) {}
