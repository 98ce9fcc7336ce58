package io.icewake.it.postgres;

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
import java.util.concurrent.atomic.AtomicInteger;

/** A network path to a test server that holds up each large result until it is opened. */
final class Valve implements AutoCloseable {
  private static final int LARGE_BYTES = 1 << 20;

  private final ServerSocket listener = new ServerSocket(0, 10, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final CountDownLatch opened = new CountDownLatch(1);
  private final AtomicInteger held = new AtomicInteger();

  Valve(int serverPort) throws IOException {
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

  int port() {
    return listener.getLocalPort();
  }

  /** How many results it has held up so far. */
  int held() {
    return held.get();
  }

  void open() {
    opened.countDown();
  }

  private Void pass(Socket from, Socket to) throws IOException, InterruptedException {
    try (from;
        to) {
      to.setTcpNoDelay(true);
      byte[] bytes = new byte[8192];
      long total = 0;
      for (int count; (count = from.getInputStream().read(bytes)) >= 0; total += count) {
        if (total > LARGE_BYTES && opened.getCount() > 0) {
          held.incrementAndGet();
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
