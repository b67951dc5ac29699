package boxoffice;

import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Collections;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The jar as users get it. {@code mvn verify} runs this once the jar is built. */
class JarCheck {
  private static final File JAR = new File(System.getProperty("boxoffice.jar"));

  @Test
  void nothingInItCanClashWithAnotherLibrary() throws Exception {
    try (JarFile jar = new JarFile(JAR)) {
      Stream<String> foreign =
          jar.stream()
              .map(JarEntry::getName)
              .filter(name -> !name.matches("boxoffice/.*|META-INF/.*(?<!\\.class)"));
      assertEquals(Collections.emptyList(), foreign.collect(toList()));
      assertNotNull(jar.getEntry("META-INF/LICENSE-APACHE"));
    }
  }

  @Test
  void theCinemaRunsOnTheJarAlone() throws Exception {
    Serve.createCampaign("jar", 9_000);
    URL cinema = JarCheck.class.getProtectionDomain().getCodeSource().getLocation();
    ClassLoader jdk = ClassLoader.getSystemClassLoader().getParent();
    try (URLClassLoader alone = new URLClassLoader(new URL[] {JAR.toURI().toURL(), cinema}, jdk)) {
      Object arguments = new String[] {Serve.MAIN.url, "jar"};
      alone.loadClass("Cinema").getMethod("main", String[].class).invoke(null, arguments);
    }
    assertTrue(Serve.operate("GET", null, "campaigns", "jar").get("grants").getAsInt() > 0);
  }
}
