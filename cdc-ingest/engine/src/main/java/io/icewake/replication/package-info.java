/** One table's way from the source to Iceberg: copied, then following the log, or stopped. */
@NullMarked
package io.icewake.replication;

import org.jspecify.annotations.NullMarked;
