/** The tables as the server's catalog has them now, and which of them can be mirrored. */
@NullMarked
package io.icewake.mysql.catalog;

import org.jspecify.annotations.NullMarked;
