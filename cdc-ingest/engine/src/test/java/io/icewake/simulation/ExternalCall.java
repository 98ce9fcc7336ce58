package io.icewake.simulation;

/** A daemon's call to something outside itself, which is where faults strike. */
enum ExternalCall {
  CREATE(Service.STORAGE),
  WRITE(Service.STORAGE),
  READ(Service.STORAGE),
  DELETE(Service.STORAGE),
  LIST(Service.STORAGE),
  LOAD(Service.CATALOG),
  COMMIT(Service.CATALOG),
  NAMESPACE(Service.CATALOG),
  QUERY(Service.SOURCE),
  SCAN(Service.SOURCE),
  POLL(Service.SOURCE);

  enum Service {
    STORAGE,
    CATALOG,
    SOURCE
  }

  final Service service;

  ExternalCall(Service service) {
    this.service = service;
  }
}
