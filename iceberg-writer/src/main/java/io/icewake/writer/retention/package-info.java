/**
 * Expires snapshots, deletes the files that only they referenced, and removes orphan files. It
 * works on any Iceberg table and knows nothing of its rows.
 */
@NullMarked
package io.icewake.writer.retention;

import org.jspecify.annotations.NullMarked;
