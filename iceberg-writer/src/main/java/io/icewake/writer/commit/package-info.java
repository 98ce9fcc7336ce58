/**
 * Talks to the catalog: what the table remembers of its writer, and commits that are fenced by it.
 */
@NullMarked
package io.icewake.writer.commit;

import org.jspecify.annotations.NullMarked;
