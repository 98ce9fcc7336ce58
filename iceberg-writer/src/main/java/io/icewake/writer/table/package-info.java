/** The entry point, and the writer that joins buffer, files and commits for one table. */
@NullMarked
package io.icewake.writer.table;

import org.jspecify.annotations.NullMarked;
