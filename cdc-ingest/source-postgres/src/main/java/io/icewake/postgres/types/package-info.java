/**
 * PostgreSQL's types as Iceberg's, and the one conversion of its text output that the copy and the
 * WAL share. It relies on the session settings that {@link
 * io.icewake.postgres.connection.PostgresConnections} fixes.
 */
@NullMarked
package io.icewake.postgres.types;

import org.jspecify.annotations.NullMarked;
