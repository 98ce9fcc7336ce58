/** Puts a table's log events aside on local disk while the table is copied. */
@NullMarked
package io.icewake.spool;

import org.jspecify.annotations.NullMarked;
