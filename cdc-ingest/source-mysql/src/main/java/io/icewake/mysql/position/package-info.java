/** Places in the binary log, with and without global transaction ids. */
@NullMarked
package io.icewake.mysql.position;

import org.jspecify.annotations.NullMarked;
