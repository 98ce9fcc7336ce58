<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.icewake</groupId>
    <artifactId>cdc-ingest</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>source-debezium</artifactId>
  <description>Any Debezium connector as a source.</description>

  <dependencies>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>source-api</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>source-api</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>debezium-events</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>debezium-engine</artifactId>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>mysql-binlog-connector-java</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
