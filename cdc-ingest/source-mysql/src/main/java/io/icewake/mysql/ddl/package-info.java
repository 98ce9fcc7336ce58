/**
 * Reads the statements in the binlog. It knows just enough SQL to follow the changes that leave a
 * table's rows as they are; whatever else it meets means a new copy.
 */
@NullMarked
package io.icewake.mysql.ddl;

import org.jspecify.annotations.NullMarked;
