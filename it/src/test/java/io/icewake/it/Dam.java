package io.icewake.it;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A path to a test server that holds each connection's replies past a size, until it is opened. */
final class Dam implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final CountDownLatch opened = new CountDownLatch(1);

  Dam(int serverPort, long bytes) throws IOException {
    Callable<Void> accept =
        () -> {
          while (true) {
            Socket client = listener.accept();
            Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort);
            sockets.addAll(List.of(client, server));
            threads.submit(() -> pass(client, server, Long.MAX_VALUE));
            threads.submit(() -> pass(server, client, bytes));
          }
        };
    threads.submit(accept);
  }

  int port() {
    return listener.getLocalPort();
  }

  void open() {
    opened.countDown();
  }

  private Void pass(Socket from, Socket to, long limit) throws IOException, InterruptedException {
    byte[] bytes = new byte[8192];
    try (to) {
      long passed = 0;
      for (int count; (count = from.getInputStream().read(bytes)) >= 0; passed += count) {
        if (passed > limit) {
          opened.await();
        }
        to.getOutputStream().write(bytes, 0, count);
      }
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
