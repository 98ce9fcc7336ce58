package io.icewake.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A network path to a test server that can start to lose everything, and close nothing. */
public final class Relay implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 10, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private volatile boolean silent;
  private volatile long limit = Long.MAX_VALUE;

  public Relay(int serverPort) throws IOException {
    Callable<Void> accept =
        () -> {
          while (true) {
            Socket client = listener.accept();
            Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort);
            sockets.addAll(List.of(client, server));
            threads.submit(() -> pass(client, server));
            threads.submit(() -> pass(server, client));
          }
        };
    threads.submit(accept);
  }

  public int port() {
    return listener.getLocalPort();
  }

  public void fallSilent() {
    silent = true;
  }

  /** From now on, each connection falls silent once it has carried this much one way. */
  public void fallSilentAfter(long bytes) {
    limit = bytes;
  }

  private Void pass(Socket from, Socket to) throws IOException {
    byte[] bytes = new byte[8192];
    long passed = 0;
    for (int count; (count = from.getInputStream().read(bytes)) >= 0; ) {
      passed += count;
      if (!silent && passed <= limit) {
        to.getOutputStream().write(bytes, 0, count);
      }
    }
    if (!silent) {
      to.shutdownOutput();
    }
    return null;
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket socket : sockets) {
      socket.close();
    }
    threads.shutdownNow();
  }
}
