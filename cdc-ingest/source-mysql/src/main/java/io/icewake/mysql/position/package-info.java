/** Positions in the binlog, with and without global transaction ids. */
@NullMarked
package io.icewake.mysql.position;

import org.jspecify.annotations.NullMarked;
