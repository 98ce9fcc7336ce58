/** Reads tables as they were at one position of the binlog, on several connections at once. */
@NullMarked
package io.icewake.mysql.snapshot;

import org.jspecify.annotations.NullMarked;
