<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.icewake</groupId>
    <artifactId>cdc-ingest</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>engine</artifactId>
  <description>The daemon's pipeline, its state, and the checks of set-up and rows. Knows no concrete source.</description>

  <dependencies>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>table</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>source-api</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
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
