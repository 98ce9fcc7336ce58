/** Reads the binary log as a replica would, and hands on whole, committed transactions. */
@NullMarked
package io.icewake.mysql.log;

import org.jspecify.annotations.NullMarked;
