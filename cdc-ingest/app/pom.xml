<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.icewake</groupId>
    <artifactId>cdc-ingest</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>app</artifactId>
  <description>The command line, the status page and the packaged product.</description>

  <properties>
    <forkCount>2</forkCount>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>engine</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>source-postgres</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>source-mysql</artifactId>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>source-debezium</artifactId>
    </dependency>
    <dependency>
      <groupId>io.micrometer</groupId>
      <artifactId>micrometer-registry-prometheus</artifactId>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
    </dependency>
    <dependency>
      <groupId>ch.qos.logback</groupId>
      <artifactId>logback-classic</artifactId>
      <scope>compile</scope>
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
      <artifactId>source-postgres</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>source-mysql</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.icewake</groupId>
      <artifactId>engine</artifactId>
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
            <id>default-jar</id>
            <configuration>
              <archive>
                <manifest>
                  <!-- Gives the libraries a fixed order, which lib/* would not. -->
                  <addClasspath>true</addClasspath>
                </manifest>
              </archive>
              <forceCreation>true</forceCreation>
            </configuration>
          </execution>
          <execution>
            <id>fixtures</id>
            <phase>package</phase>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-assembly-plugin</artifactId>
        <configuration>
          <descriptors>
            <descriptor>src/main/assembly/product.xml</descriptor>
          </descriptors>
          <appendAssemblyId>false</appendAssemblyId>
          <attach>false</attach>
        </configuration>
        <executions>
          <execution>
            <id>folder</id>
            <phase>package</phase>
            <goals>
              <goal>single</goal>
            </goals>
            <configuration>
              <formats>dir</formats>
              <finalName>staging</finalName>
            </configuration>
          </execution>
          <execution>
            <id>tarball</id>
            <phase>package</phase>
            <goals>
              <goal>single</goal>
            </goals>
            <configuration>
              <formats>tar.gz</formats>
              <finalName>icewake-${project.version}</finalName>
              <outputDirectory>${packages}</outputDirectory>
              <tarLongFileMode>posix</tarLongFileMode>
              <skipAssembly>${quick}</skipAssembly>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <executions>
          <execution>
            <!-- A running daemon keeps its open jars if they are replaced, but not if they are overwritten. -->
            <id>replace-folder</id>
            <phase>package</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <delete file="${packages}/icewake.stamp"/>
                <delete dir="${packages}/icewake"/>
                <move file="${project.build.directory}/staging/staging" tofile="${packages}/icewake"/>
                <delete dir="${project.build.directory}/staging"/>
                <!-- bin/icewake builds again when a source is newer than this. -->
                <touch file="${packages}/icewake.stamp" datetime="${maven.build.timestamp}"
                    pattern="${maven.build.timestamp.format}"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- What only the tarball needs. The launcher's own build passes -Dquick. -->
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
              <execution>
                <id>completion</id>
                <phase>prepare-package</phase>
                <goals>
                  <goal>run</goal>
                </goals>
                <configuration>
                  <target>
                    <mkdir dir="${project.build.directory}/extras/completion"/>
                    <java classname="picocli.AutoComplete" classpathref="maven.runtime.classpath" fork="true" failonerror="true">
                      <sysproperty key="picocli.autocomplete.systemExitOnError" value="true"/>
                      <arg value="--force"/>
                      <arg value="--completionScript=${project.build.directory}/extras/completion/icewake.bash"/>
                      <arg value="io.icewake.cli.Main"/>
                    </java>
                  </target>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
