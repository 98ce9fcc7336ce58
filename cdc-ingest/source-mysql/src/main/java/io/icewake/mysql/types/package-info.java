/**
 * Column types, and values as Iceberg holds them. The copy and the binlog differ only in how they
 * unpack a value; {@link io.icewake.mysql.types.MysqlConverter} finishes it for both.
 */
@NullMarked
package io.icewake.mysql.types;

import org.jspecify.annotations.NullMarked;
