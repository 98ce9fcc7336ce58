/**
 * Any Debezium connector as a {@link io.icewake.source.Source}.
 *
 * <p>One task of the connector only streams, and is the log. Each copy is a task of its own that
 * only takes a snapshot of one table. A snapshot stands at no known position, only somewhere after
 * the one at which it began. Every change since is therefore applied on top of it, and it is not
 * handed over until the log has passed its end.
 */
@NullMarked
package io.icewake.plugin;

import org.jspecify.annotations.NullMarked;
