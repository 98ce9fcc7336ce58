/** What the sources that speak JDBC have in common. */
@NullMarked
package io.icewake.jdbc;

import org.jspecify.annotations.NullMarked;
