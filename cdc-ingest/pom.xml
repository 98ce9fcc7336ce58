<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.icewake</groupId>
    <artifactId>icewake</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>cdc-ingest</artifactId>
  <packaging>pom</packaging>
  <description>Sources, the pipeline, the command line and the Kafka Connect sink.</description>

  <modules>
    <module>source-api</module>
    <module>debezium-engine</module>
    <module>source-postgres</module>
    <module>source-mysql</module>
    <module>debezium-events</module>
    <module>source-debezium</module>
    <module>table</module>
    <module>engine</module>
    <module>kafka-connect</module>
    <module>app</module>
  </modules>

  <properties>
    <!-- Where a sub-module puts what users install. -->
    <packages>${project.basedir}/../target</packages>
    <maven.build.timestamp.format>yyyy-MM-dd HH:mm:ss.SSS Z</maven.build.timestamp.format>
    <aws.version>2.47.4</aws.version>
    <hive.version>3.1.3</hive.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>ch.qos.logback</groupId>
      <artifactId>logback-classic</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <!-- A sub-module takes up one of these executions by naming its plugin, or by giving it a phase. -->
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <configuration>
            <archive>
              <manifest>
                <addDefaultImplementationEntries>true</addDefaultImplementationEntries>
              </manifest>
            </archive>
          </configuration>
          <executions>
            <execution>
              <id>fixtures</id>
              <phase>none</phase>
              <goals>
                <goal>test-jar</goal>
              </goals>
              <configuration>
                <!-- Maven looks for it even in a build that skips the tests. -->
                <skip>false</skip>
                <forceCreation>true</forceCreation>
                <excludes>
                  <exclude>**/*Test.class</exclude>
                  <exclude>**/*IT.class</exclude>
                </excludes>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>license-maven-plugin</artifactId>
          <version>2.7.0</version>
          <executions>
            <execution>
              <phase>prepare-package</phase>
              <goals>
                <goal>add-third-party</goal>
              </goals>
              <configuration>
                <outputDirectory>${project.build.directory}/extras/licenses</outputDirectory>
                <excludedScopes>test,provided</excludedScopes>
                <excludedGroups>io.icewake</excludedGroups>
                <!-- Those that the assembly leaves out. LauncherIT holds the list against lib. -->
                <excludedArtifacts>(?&lt;=:)(jsr305|error_prone_annotations|javax.annotation-api|checker-qual|annotations|protobuf-java|debezium-connect-plugins|jakarta.ws.rs-api)$</excludedArtifacts>
                <sortArtifactByName>true</sortArtifactByName>
                <force>true</force>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-antrun-plugin</artifactId>
          <executions>
            <execution>
              <id>docs-and-notices</id>
              <phase>none</phase>
              <goals>
                <goal>run</goal>
              </goals>
              <configuration>
                <target>
                  <!-- An archive has the files that the docs link to in other places. -->
                  <copy todir="${project.build.directory}/extras/docs" overwrite="true" encoding="UTF-8">
                    <fileset dir="${project.basedir}/../../docs" includes="*.md"/>
                    <filterchain>
                      <replacestring from="../cdc-ingest/src/main/examples/" to="../examples/"/>
                      <replacestring from="../config/src/main/resources/io/icewake/config/" to="../"/>
                    </filterchain>
                  </copy>
                  <concat destfile="${project.build.directory}/extras/licenses/NOTICES.txt" fixlastline="true"
                      encoding="ISO-8859-1">
                    <restrict>
                      <archives>
                        <zips>
                          <restrict>
                            <path refid="maven.runtime.classpath"/>
                            <name name="*.jar"/>
                          </restrict>
                        </zips>
                      </archives>
                      <type type="file"/>
                      <name regex="(?i)^(META-INF/)?([\w-]+-)?(LICENSE|NOTICE)[\w.-]*$"/>
                    </restrict>
                  </concat>
                </target>
              </configuration>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
