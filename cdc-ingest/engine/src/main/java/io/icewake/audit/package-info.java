/** The daemon's own comparison of each table with its source, and the repair of what differs. */
@NullMarked
package io.icewake.audit;

import org.jspecify.annotations.NullMarked;
