/** Schedules compaction, snapshot expiry and orphan removal, for the daemon and the sink alike. */
@NullMarked
package io.icewake.maintenance;

import org.jspecify.annotations.NullMarked;
