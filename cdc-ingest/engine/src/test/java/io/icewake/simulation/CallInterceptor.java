package io.icewake.simulation;

/** Stands between a process and the services, and says what goes wrong. */
interface CallInterceptor {
  /** For the referee, the operator and the other engine. */
  CallInterceptor OPEN = (call, subject) -> null;

  /** Returns the fault that the service is to act out, or null. */
  Fault pass(ExternalCall call, String subject);
}
