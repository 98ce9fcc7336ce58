<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.icewake</groupId>
    <artifactId>cdc-ingest</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>kafka-connect</artifactId>
  <description>The Kafka Connect sink.</description>

  <dependencies>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>table</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>debezium-events</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>source-api</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <!-- Every Connect worker has it. -->
      <groupId>org.apache.kafka</groupId>
      <artifactId>connect-json</artifactId>
      <version>${kafka.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <!-- The archive for plugin.path. -->
      <id>archives</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>license-maven-plugin</artifactId>
          </plugin>
          <plugin>
            <artifactId>maven-antrun-plugin</artifactId>
            <executions>
              <execution>
                <id>docs-and-notices</id>
                <phase>prepare-package</phase>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-assembly-plugin</artifactId>
            <executions>
              <execution>
                <id>kafka-connect</id>
                <phase>package</phase>
                <goals>
                  <goal>single</goal>
                </goals>
                <configuration>
                  <descriptors>
                    <descriptor>src/main/assembly/kafka-connect.xml</descriptor>
                  </descriptors>
                  <formats>zip</formats>
                  <finalName>icewake-kafka-connect-${project.version}</finalName>
                  <recompressZippedFiles>false</recompressZippedFiles>
                  <outputDirectory>${packages}</outputDirectory>
                  <appendAssemblyId>false</appendAssemblyId>
                  <attach>false</attach>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
