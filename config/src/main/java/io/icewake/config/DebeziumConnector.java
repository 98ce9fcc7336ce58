package io.icewake.config;

/** The connectors that a URL can name. None of them comes with icewake. */
public enum DebeziumConnector {
  MONGODB("MongoDB", "MongoDbConnector", "mongodb://user:password@host1,host2/database"),
  SQLSERVER("SQL Server", "SqlServerConnector", "sqlserver://user:password@host:1433/database"),
  ORACLE("Oracle", "OracleConnector", "oracle://user:password@host:1521/service?pdb=name");

  private final String product;
  private final String simpleName;
  private final String form;

  DebeziumConnector(String product, String simpleName, String form) {
    this.product = product;
    this.simpleName = simpleName;
    this.form = form;
  }

  /** The database's name for people. */
  public String product() {
    return product;
  }

  /** The Maven artifact, which is also the name of the folder in its archive. */
  public String artifact() {
    return "debezium-connector-" + Choices.spelling(this);
  }

  public String className() {
    return "io.debezium.connector." + Choices.spelling(this) + "." + simpleName;
  }

  /** The fix for a malformed URL. */
  String form() {
    return "Write it as " + form + ".";
  }
}
