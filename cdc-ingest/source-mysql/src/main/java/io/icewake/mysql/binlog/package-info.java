/** Reads the binary log as a replica would, and hands on whole, committed transactions. */
@NullMarked
package io.icewake.mysql.binlog;

import org.jspecify.annotations.NullMarked;
