package io.icewake.it.lake;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;

/** A network path to a server, which can swallow the reply to a commit that has landed. */
final class FaultyProxy implements Faults, AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean armed = new AtomicBoolean();
  private final int serverPort;
  private volatile boolean holding;
  private boolean down;

  FaultyProxy(int serverPort) throws IOException {
    this.serverPort = serverPort;
    Callable<Void> accept =
        () -> {
          while (true) {
            admit(listener.accept());
          }
        };
    threads.submit(accept);
  }

  String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  @Override
  public void holdNextCommit() {
    holding = false;
    armed.set(true);
  }

  @Override
  public boolean isHolding() {
    return holding;
  }

  @Override
  public synchronized void goDown() {
    down = true;
    for (Socket socket : sockets) {
      try {
        socket.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    sockets.clear();
  }

  @Override
  public synchronized void comeBack() {
    down = false;
  }

  private synchronized void admit(Socket client) throws IOException {
    if (down) {
      client.close();
      return;
    }
    Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort);
    client.setTcpNoDelay(true);
    server.setTcpNoDelay(true);
    sockets.addAll(List.of(client, server));
    AtomicBoolean held = new AtomicBoolean();
    threads.submit(() -> requests(client, server, held));
    threads.submit(() -> replies(server, client, held));
  }

  private Void requests(Socket client, Socket server, AtomicBoolean held) throws IOException {
    try (server) {
      byte[] bytes = new byte[65536];
      String seen = "";
      for (int count; (count = client.getInputStream().read(bytes)) >= 0; ) {
        seen =
            seen.substring(Math.max(0, seen.length() - COMMIT.length() + 1))
                + new String(bytes, 0, count, StandardCharsets.ISO_8859_1);
        if (seen.contains(COMMIT) && armed.compareAndSet(true, false)) {
          held.set(true);
        }
        server.getOutputStream().write(bytes, 0, count);
      }
    }
    return null;
  }

  private Void replies(Socket server, Socket client, AtomicBoolean held) throws IOException {
    try (client) {
      byte[] bytes = new byte[65536];
      for (int count; (count = server.getInputStream().read(bytes)) >= 0; ) {
        if (held.get()) {
          holding = true;
        } else {
          client.getOutputStream().write(bytes, 0, count);
        }
      }
    }
    return null;
  }

  @Override
  public void close() throws IOException {
    listener.close();
    goDown();
    threads.shutdownNow();
  }
}
