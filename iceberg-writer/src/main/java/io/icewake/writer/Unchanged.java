package io.icewake.writer;

/** Stands in an updated row for a value that the source did not send, because it did not change. */
public enum Unchanged {
  VALUE
}
