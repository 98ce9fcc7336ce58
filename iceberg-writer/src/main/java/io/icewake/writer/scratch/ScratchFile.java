package io.icewake.writer.scratch;

import static java.util.Objects.requireNonNull;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.KeyGenerator;
import javax.crypto.SecretKey;
import javax.crypto.spec.IvParameterSpec;
import org.jspecify.annotations.Nullable;

/**
 * Bytes that are appended and read back, and that outlive neither this object nor its process.
 *
 * <p>What does not fit one block goes to a temporary file. It may hold the values of excluded and
 * hashed columns, so it is encrypted under a key that is only ever in memory.
 */
final class ScratchFile extends OutputStream {
  private static final int BLOCK = 32 * 1024;

  private byte[] tail = new byte[0];
  private int tailLength;
  private long blocks;
  private @Nullable Disk disk;

  private record Disk(FileChannel file, Cipher cipher, SecretKey key) {}

  @Override
  public void write(int value) throws IOException {
    makeRoom();
    tail[tailLength++] = (byte) value;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      makeRoom();
      int count = Math.min(length - done, BLOCK - tailLength);
      System.arraycopy(bytes, offset + done, tail, tailLength, count);
      tailLength += count;
      done += count;
    }
  }

  /** Reads from the start, and sees what is appended later too. */
  InputStream reader() {
    return new Reader();
  }

  @Override
  public void close() throws IOException {
    if (disk != null) {
      disk.file.close();
    }
  }

  private void makeRoom() throws IOException {
    if (tail.length == 0) {
      tail = new byte[BLOCK];
    } else if (tailLength == BLOCK) {
      if (disk == null) {
        disk = createDisk();
      }
      ByteBuffer encrypted = ByteBuffer.wrap(crypt(disk, blocks, tail));
      while (encrypted.hasRemaining()) {
        disk.file.write(encrypted, blocks * BLOCK + encrypted.position());
      }
      blocks++;
      tailLength = 0;
    }
  }

  private byte[] readBlock(long block) throws IOException {
    Disk source = requireNonNull(disk);
    ByteBuffer encrypted = ByteBuffer.allocate(BLOCK);
    while (encrypted.hasRemaining()) {
      if (source.file.read(encrypted, block * BLOCK + encrypted.position()) < 0) {
        throw new EOFException("A temporary file was cut short");
      }
    }
    return crypt(source, block, encrypted.array());
  }

  private static Disk createDisk() throws IOException {
    try {
      Cipher cipher = Cipher.getInstance("AES/CTR/NoPadding");
      SecretKey key = KeyGenerator.getInstance("AES").generateKey();
      FileChannel file =
          FileChannel.open(
              Files.createTempFile("icewake-", ".scratch"),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
      return new Disk(file, cipher, key);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  /** In counter mode, encrypting and decrypting are the same operation. */
  private static byte[] crypt(Disk disk, long block, byte[] bytes) {
    try {
      byte[] counter = ByteBuffer.allocate(16).putLong(block).array();
      disk.cipher.init(Cipher.ENCRYPT_MODE, disk.key, new IvParameterSpec(counter));
      return disk.cipher.doFinal(bytes);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  private final class Reader extends InputStream {
    private long offset;
    private long loadedBlock = -1;
    private byte[] loaded = new byte[0];

    @Override
    public int read() throws IOException {
      if (remaining() == 0) {
        return -1;
      }
      byte[] block = currentBlock();
      return block[(int) (offset++ % BLOCK)] & 0xFF;
    }

    @Override
    public int read(byte[] into, int start, int length) throws IOException {
      if (remaining() == 0) {
        return length == 0 ? 0 : -1;
      }
      int from = (int) (offset % BLOCK);
      int count = (int) Math.min(Math.min(length, BLOCK - from), remaining());
      System.arraycopy(currentBlock(), from, into, start, count);
      offset += count;
      return count;
    }

    private long remaining() {
      return blocks * BLOCK + tailLength - offset;
    }

    private byte[] currentBlock() throws IOException {
      long block = offset / BLOCK;
      if (block == blocks) {
        return tail;
      }
      if (block != loadedBlock) {
        loaded = readBlock(block);
        loadedBlock = block;
      }
      return loaded;
    }
  }
}
