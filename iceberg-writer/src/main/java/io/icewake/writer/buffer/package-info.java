/** Collapses changes in memory, and turns them into the open commit's files and deletes. */
@NullMarked
package io.icewake.writer.buffer;

import org.jspecify.annotations.NullMarked;
