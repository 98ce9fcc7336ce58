package io.icewake.failure;

/**
 * A kind of cause that has one kind of fix. Each module has an enum of them, and docs/errors.md
 * lists them all. Users' alerts match a name, so it is unique in the product and never changes.
 */
public interface ErrorCode {
  String name();
}
