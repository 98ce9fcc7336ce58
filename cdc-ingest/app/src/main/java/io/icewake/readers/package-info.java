/** The settings with which other engines read the tables. */
@NullMarked
package io.icewake.readers;

import org.jspecify.annotations.NullMarked;
