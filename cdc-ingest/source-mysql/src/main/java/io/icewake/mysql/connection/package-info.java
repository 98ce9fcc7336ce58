/** Connections to the server, what it is, and whose fault its errors are. */
@NullMarked
package io.icewake.mysql.connection;

import org.jspecify.annotations.NullMarked;
