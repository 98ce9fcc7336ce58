<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.icewake</groupId>
    <artifactId>cdc-ingest</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>source-api</artifactId>
  <description>What the engine needs of a database, and the errors that all modules raise.</description>

  <dependencies>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>config</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>iceberg-writer</artifactId>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.datatype</groupId>
      <artifactId>jackson-datatype-jsr310</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <executions>
          <execution>
            <id>fixtures</id>
            <phase>package</phase>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
