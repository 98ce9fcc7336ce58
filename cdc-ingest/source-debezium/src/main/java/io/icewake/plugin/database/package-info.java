/** What each relational database is asked, over the plug-in's driver, beside its connector. */
@NullMarked
package io.icewake.plugin.database;

import org.jspecify.annotations.NullMarked;
