/**
 * Extensions of a connector. A plug-in's class loader defines the classes of a {@code bridge}
 * package anew, so that they extend its Debezium and not icewake's. Other packages know them by
 * name only, and they reach the rest of icewake through {@link io.icewake.embedded.EngineRegistry}.
 */
@NullMarked
package io.icewake.embedded.bridge;

import org.jspecify.annotations.NullMarked;
