/** Delivers a table's change feed to standard output or to files, and moves its consumer. */
@NullMarked
package io.icewake.changes;

import org.jspecify.annotations.NullMarked;
