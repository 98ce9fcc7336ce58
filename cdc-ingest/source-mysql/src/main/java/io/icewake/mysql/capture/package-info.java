/** Which tables' events are read from the binlog, and what those events call them. */
@NullMarked
package io.icewake.mysql.capture;

import org.jspecify.annotations.NullMarked;
