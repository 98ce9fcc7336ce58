/** Follows one table's definition through the binlog, and reads its rows with it. */
@NullMarked
package io.icewake.mysql.decode;

import org.jspecify.annotations.NullMarked;
