/** What icewake needs of a PostgreSQL server, and the publication and slot that it keeps there. */
@NullMarked
package io.icewake.postgres.replication;

import org.jspecify.annotations.NullMarked;
