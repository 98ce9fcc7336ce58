/** Commits to the catalog, fenced by the record of its writer that each table's properties hold. */
@NullMarked
package io.icewake.writer.commit;

import org.jspecify.annotations.NullMarked;
