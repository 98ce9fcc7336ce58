/**
 * What PostgreSQL's catalog says of the included tables: whether each can be mirrored, its columns
 * and key, and the facts by which a change that the WAL does not carry shows later.
 */
@NullMarked
package io.icewake.postgres.catalog;

import org.jspecify.annotations.NullMarked;
