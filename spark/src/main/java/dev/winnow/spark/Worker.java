package dev.winnow.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Locale;
import java.util.UUID;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one child process of this JVM. It ends when its standard input closes, which the system sees
 * to however the JVM ends.
 */
final class Worker {
  private static final Logger LOG = LoggerFactory.getLogger(Worker.class);
  private static final int PROTOCOL = 5;
  private static Worker running;

  final InetSocketAddress address;
  final byte[] token;
  private final Process process;

  /** Returns the worker, and starts one if there is none. */
  static synchronized Worker get() {
    if (running == null || !running.process.isAlive()) {
      SparkEnv env = SparkEnv.get();
      try {
        running = start(env == null ? new SparkConf() : env.conf());
      } catch (IOException e) {
        throw new WinnowException(
            "cannot start the winnow process: " + e.getMessage()
                + "; spark.winnow.binary names a binary to run in place of the jar's",
            e);
      }
    }
    return running;
  }

  /** Gives up on a worker that refuses connections. */
  static synchronized void discard(Worker worker) {
    worker.process.destroyForcibly();
    if (running == worker) {
      running = null;
    }
  }

  private static Worker start(SparkConf conf) throws IOException {
    String given = conf.get("spark.winnow.binary", "");
    if (!given.isEmpty()) {
      return new Worker(given, conf);
    }
    Path folder =
        SparkEnv.get() == null
            ? Files.createTempDirectory("winnow")
            : Files.createTempDirectory(Paths.get(SparkFiles.getRootDirectory()), "winnow");
    boolean windows = platform().startsWith("windows");
    Path binary = folder.resolve(windows ? "winnow.exe" : "winnow").toAbsolutePath();
    try {
      unpack(binary);
      return new Worker(binary.toString(), conf);
    } finally {
      // A running program needs no file, except on Windows, where Spark removes it in the end.
      if (!windows) {
        Files.deleteIfExists(binary);
        Files.delete(folder);
      }
    }
  }

  private static String platform() {
    String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    String processor = System.getProperty("os.arch");
    return (system.startsWith("mac") ? "darwin" : system.split(" ")[0])
        + "/"
        + processor.replace("x86_64", "amd64").replace("aarch64", "arm64");
  }

  private static void unpack(Path binary) throws IOException {
    String name = "bin/winnow-" + platform().replace('/', '-');
    try (InputStream packed = Worker.class.getResourceAsStream(name)) {
      if (packed == null) {
        throw new IOException(
            "the jar has no binary for this machine; build it with -Dwinnow.platforms=host," + platform());
      }
      Files.copy(packed, binary);
    }
    if (!binary.toFile().setExecutable(true)) {
      throw new IOException("cannot make " + binary + " executable");
    }
  }

  private Worker(String binary, SparkConf conf) throws IOException {
    String secret = UUID.randomUUID().toString();
    token = secret.getBytes(UTF_8);
    byte[] settings =
        Json.write(
            Json.object()
                .put("protocol", PROTOCOL)
                .put("token", secret)
                .put("threads", conf.getInt("spark.winnow.threads", conf.getInt("spark.executor.cores", 0)))
                .put("cacheSize", conf.getSizeAsBytes("spark.winnow.cacheSize", "256m"))
                .put("memoryLimit", conf.getSizeAsBytes("spark.winnow.memoryLimit", "0")));
    process = new ProcessBuilder(binary, "worker").redirectErrorStream(true).start();
    BufferedReader output = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8));
    try {
      process.getOutputStream().write(settings);
      process.getOutputStream().flush();
      String line = output.readLine();
      if (line == null || !line.matches("[0-9]{1,5}")) {
        throw new IOException(line == null ? "it ended at once" : line);
      }
      address = new InetSocketAddress("127.0.0.1", Integer.parseInt(line));
    } catch (IOException e) {
      process.destroyForcibly();
      throw e;
    }
    Thread logger = new Thread(() -> log(output), "winnow-output");
    logger.setDaemon(true);
    logger.start();
  }

  private static void log(BufferedReader output) {
    try {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        LOG.warn(line);
      }
    } catch (IOException e) {
      LOG.debug("the winnow process's output ended", e);
    }
  }
}
