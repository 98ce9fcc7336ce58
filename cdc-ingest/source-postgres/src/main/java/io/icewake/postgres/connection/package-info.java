/** How to reach a PostgreSQL server, and the terms that its log and its tables share. */
@NullMarked
package io.icewake.postgres.connection;

import org.jspecify.annotations.NullMarked;
