package boxoffice;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.IntFunction;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import okio.Okio;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.boot.loader.JarLauncher;

/** The jar as users get it. {@code mvn verify} runs this once the jar is built. */
class JarCheck extends Fixture {
  private static final File JAR = new File(System.getProperty("boxoffice.jar"));

  @Test
  void nothingInItCanClashWithAnotherLibrary() throws Exception {
    try (JarFile jar = new JarFile(JAR)) {
      Stream<String> foreign =
          jar.stream()
              .map(JarEntry::getName)
              .filter(entry -> !entry.matches("boxoffice/.*|META-INF/.*(?<!\\.class)"));
      assertEquals(Collections.emptyList(), foreign.collect(Collectors.toList()));
      assertNotNull(jar.getEntry("META-INF/LICENSE-APACHE"));
    }
  }

  @ParameterizedTest
  @EnumSource
  void twoClassLoadersRunTheCinemaOnTheJarAloneAndAtOnce(Via via) throws Exception {
    Campaign sale = createCampaign(9_000);
    URL[] path = {JAR.toURI().toURL(), locationOf(JarCheck.class).toUri().toURL()};
    ClassLoader jdk = ClassLoader.getSystemClassLoader().getParent();
    try (URLClassLoader one = new URLClassLoader(path, jdk);
        URLClassLoader two = new URLClassLoader(path, jdk)) {
      Object arguments = new String[] {via.url(), name};
      IntFunction<Callable<Object>> cinema =
          i ->
              () ->
                  (i == 0 ? one : two)
                      .loadClass("Cinema")
                      .getMethod("main", String[].class)
                      .invoke(null, arguments);
      Threads.results(Threads.start(2, cinema));
    }
    assertTrue(sale.status().grants() > 0);
  }

  @Test
  void executableJarRunsItAndEndsWithTheClientStillOpen(@TempDir Path folder) throws Exception {
    String output = java("-jar", executableJar(folder).toString(), "leave", Redis.MAIN.url, name);
    assertEquals("done", output);
  }

  @ParameterizedTest
  @EnumSource
  void closedClientLeavesNoThread(Via via) throws Exception {
    assertEquals(
        "done", java("-cp", classPath(JAR), Shop.class.getName(), "close", via.url(), name));
  }

  @Test
  void answerTooLargeForTheHeapFailsItsCallAndCostsNoLock() throws Exception {
    try (Boxoffice client = connect(Redis.MAIN.url)) {
      // Each of these bytes is six characters in JSON.
      client.flight(name).getOrLoad(() -> Loaded.of(new String(new char[2 << 20]), LONG));
    }
    String output =
        java("-Xmx10m", "-cp", classPath(JAR), FullHeap.class.getName(), Redis.MAIN.url, name);
    assertEquals("unknown unknown unknown held", output);
  }

  @Test
  void libraryThatCannotBeUsedNamesTheCure() throws Exception {
    String[] shop = {"-cp", classPath(JAR), Shop.class.getName(), "leave", Redis.MAIN.url, name};
    assertTrue(java(with("-Dos.arch=other", shop)).equals("done"), "the host's library serves");
    String output = java(with("-Dboxoffice.native.tmpdir=/no/such/folder", shop));
    assertTrue(output.contains("scripts/build-jar") && output.contains("noexec"), output);
    // Without a usable temporary folder, the home folder serves.
    String home = "-Duser.home=" + Paths.get("target").toAbsolutePath();
    assertTrue(java(with(home, with("-Djava.io.tmpdir=/no/such/folder", shop))).endsWith("done"));
  }

  private static String[] with(String first, String... rest) {
    return Stream.concat(Stream.of(first), Stream.of(rest)).toArray(String[]::new);
  }

  /** Gives all that a new JVM prints, which includes any complaint about the use of JNI. */
  private static String java(String... arguments) throws Exception {
    List<String> line = new ArrayList<>();
    line.add(Paths.get(System.getProperty("java.home"), "bin", "java").toString());
    Collections.addAll(line, "-Xcheck:jni", "-XX:TieredStopAtLevel=1");
    if (JRE.currentJre().compareTo(JRE.JAVA_21) > 0) {
      line.add("--enable-native-access=ALL-UNNAMED");
    }
    Collections.addAll(line, arguments);
    Process jvm = new ProcessBuilder(line).redirectErrorStream(true).start();
    try {
      String output = Okio.buffer(Okio.source(jvm.getInputStream())).readUtf8();
      // Java 8 says this of its own code. Ours calls no method of Java.
      return output.replaceAll("WARNING in native .* from CallStaticObjectMethod", "").trim();
    } finally {
      jvm.destroyForcibly();
    }
  }

  private static String classPath(File jar) throws Exception {
    return jar + File.pathSeparator + locationOf(Shop.class);
  }

  private static Path locationOf(Class<?> type) throws Exception {
    return Paths.get(type.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  /** Spring Boot's own launcher, with the client's jar nested in it. */
  private static Path executableJar(Path folder) throws Exception {
    Manifest manifest = new Manifest();
    manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
    manifest.getMainAttributes().putValue("Main-Class", JarLauncher.class.getName());
    manifest.getMainAttributes().putValue("Start-Class", Shop.class.getName());
    Path file = folder.resolve("shop.jar");
    try (JarOutputStream jar = new JarOutputStream(Files.newOutputStream(file), manifest);
        JarFile launcher = new JarFile(locationOf(JarLauncher.class).toFile())) {
      for (JarEntry entry : Collections.list(launcher.entries())) {
        if (entry.getName().endsWith(".class")) {
          InputStream bytes = launcher.getInputStream(entry);
          store(jar, entry.getName(), Okio.buffer(Okio.source(bytes)).readByteArray());
        }
      }
      String shop = Shop.class.getName().replace('.', '/') + ".class";
      store(jar, "BOOT-INF/classes/", new byte[0]);
      store(
          jar,
          "BOOT-INF/classes/" + shop,
          Files.readAllBytes(locationOf(Shop.class).resolve(shop)));
      store(jar, "BOOT-INF/lib/boxoffice.jar", Files.readAllBytes(JAR.toPath()));
    }
    return file;
  }

  private static void store(JarOutputStream jar, String path, byte[] bytes) throws Exception {
    CRC32 checksum = new CRC32();
    checksum.update(bytes);
    JarEntry entry = new JarEntry(path);
    entry.setMethod(JarEntry.STORED);
    entry.setSize(bytes.length);
    entry.setCrc(checksum.getValue());
    jar.putNextEntry(entry);
    jar.write(bytes);
  }
}
