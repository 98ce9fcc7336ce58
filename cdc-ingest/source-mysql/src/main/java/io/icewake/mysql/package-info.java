/** The source for MySQL and MariaDB, which reads their binary log and writes nothing to them. */
@NullMarked
package io.icewake.mysql;

import org.jspecify.annotations.NullMarked;
