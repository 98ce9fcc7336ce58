package io.icewake.plugin.loader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.URL;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Test;

class PluginClassLoaderTest {
  @Test
  void aPluginSharesTheConnectApiAndSeesNeitherIcewakeNorItsDebezium() throws Exception {
    try (PluginClassLoader loader = new PluginClassLoader(new URL[0])) {
      assertThat(loader.loadClass(Struct.class.getName())).isSameAs(Struct.class);
      assertThat(loader.getResource("META-INF/services/io.debezium.spi.snapshot.Snapshotter"))
          .isNull();
      for (String name :
          new String[] {"io.debezium.data.Envelope", ConnectorPlugin.class.getName()}) {
        assertThatThrownBy(() -> loader.loadClass(name)).isInstanceOf(ClassNotFoundException.class);
      }
    }
  }
}
