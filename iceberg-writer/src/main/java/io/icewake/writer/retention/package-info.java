/**
 * Lets a table's past go: expires snapshots, deletes the files that only they used, and sweeps up
 * what crashes left behind. It works on any Iceberg table and knows nothing of its rows.
 */
@NullMarked
package io.icewake.writer.retention;

import org.jspecify.annotations.NullMarked;
