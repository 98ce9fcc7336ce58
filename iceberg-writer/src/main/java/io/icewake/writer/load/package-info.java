/** Writes whole copies of a table, and carries a soft-delete table's deleted rows across them. */
@NullMarked
package io.icewake.writer.load;

import org.jspecify.annotations.NullMarked;
