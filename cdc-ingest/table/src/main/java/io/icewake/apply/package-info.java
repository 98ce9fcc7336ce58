/** Applies one table's changes to its Iceberg table, for the daemon and the sink alike. */
@NullMarked
package io.icewake.apply;

import org.jspecify.annotations.NullMarked;
