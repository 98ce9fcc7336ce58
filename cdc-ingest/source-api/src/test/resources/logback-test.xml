<!-- As in the product, libraries are silent. -->
<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{HH:mm:ss} %-5level %msg%n%nopex</pattern>
    </encoder>
  </appender>
  <logger name="io.icewake" level="${ICEWAKE_LOG:-INFO}"/>
  <root level="OFF">
    <appender-ref ref="console"/>
  </root>
</configuration>
