/**
 * The writer's interfaces, and the types that describe tables, changes, commits and errors.
 *
 * <p>This package and {@code io.icewake.writer.table} are the library's API. Classes in the other
 * packages are public only for each other and for the daemon, and may change in any release.
 */
@NullMarked
package io.icewake.writer;

import org.jspecify.annotations.NullMarked;
