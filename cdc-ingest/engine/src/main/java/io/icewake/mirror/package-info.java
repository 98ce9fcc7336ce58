/** One table's way from the source to Iceberg: copied, then following the log, or stopped. */
@NullMarked
package io.icewake.mirror;

import org.jspecify.annotations.NullMarked;
