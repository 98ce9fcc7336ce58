/**
 * Keeps a table quick to read while it is being written: chooses files, rewrites them or their
 * deletes in the background, and gives the table's writer what it needs to commit the result.
 */
@NullMarked
package io.icewake.writer.compaction;

import org.jspecify.annotations.NullMarked;
