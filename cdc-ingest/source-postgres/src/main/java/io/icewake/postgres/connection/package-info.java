/** How to reach a PostgreSQL server, and the terms that its WAL and its tables share. */
@NullMarked
package io.icewake.postgres.connection;

import org.jspecify.annotations.NullMarked;
