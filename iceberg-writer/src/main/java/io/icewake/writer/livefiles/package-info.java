/** The table's live files and deletes, committed and pending, as its writer knows them. */
@NullMarked
package io.icewake.writer.livefiles;

import org.jspecify.annotations.NullMarked;
