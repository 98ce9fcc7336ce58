/** What the server and the user must offer, and the claim on a pipeline. */
@NullMarked
package io.icewake.mysql.setup;

import org.jspecify.annotations.NullMarked;
