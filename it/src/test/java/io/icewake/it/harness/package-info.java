/** Drives the packaged product as a user would, and reads its tables with stock readers. */
package io.icewake.it.harness;
