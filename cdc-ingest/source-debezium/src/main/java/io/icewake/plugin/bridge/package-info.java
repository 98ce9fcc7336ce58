/**
 * Extensions of Debezium. A plug-in's class loader defines these classes anew, so that they extend
 * its Debezium and not icewake's. Other packages know them by name only, and they reach the rest of
 * icewake only through {@link io.icewake.plugin.host.TaskHost}.
 */
@NullMarked
package io.icewake.plugin.bridge;

import org.jspecify.annotations.NullMarked;
