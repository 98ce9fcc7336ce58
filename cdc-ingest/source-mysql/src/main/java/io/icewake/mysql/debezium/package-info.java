/**
 * Reads rows through Debezium's binlog connector in the embedded engine.
 *
 * <p>The connector does not report rollbacks, XA outcomes, logged statements, incidents or the
 * flags that cascades depend on. So the reader on the driver's connection still assembles the
 * transactions, and each of their rows takes its values from the connector's record of it.
 */
@NullMarked
package io.icewake.mysql.debezium;

import org.jspecify.annotations.NullMarked;
