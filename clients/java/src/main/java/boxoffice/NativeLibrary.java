package boxoffice;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Finds the Rust library for this platform in the jar, and loads it. */
final class NativeLibrary {
  private static final String FILE = System.mapLibraryName("boxoffice_jni");
  private static final String PATH_PROPERTY = "boxoffice.native.path";
  private static final String FOLDER_PROPERTY = "boxoffice.native.tmpdir";
  private static final String FOLDER_PREFIX = "boxoffice-native-";

  /** A younger copy may be one that another JVM is about to load. */
  private static final Duration TIME_TO_LOAD = Duration.ofMinutes(1);

  private static boolean isLoaded;

  private NativeLibrary() {}

  static synchronized void load() {
    if (isLoaded) {
      return;
    }
    String installed = System.getProperty(PATH_PROPERTY);
    try {
      if (installed == null) {
        loadFromJar();
      } else {
        System.load(Paths.get(installed).toAbsolutePath().toString());
      }
    } catch (UnsatisfiedLinkError e) {
      throw unusable(PATH_PROPERTY + " names no library that loads: " + e.getMessage(), e);
    }
    isLoaded = true;
  }

  /** The folder in the jar, such as {@code linux-x86_64-gnu}. */
  static String platform(String system, String processor, String mappedFiles) {
    String name = system.toLowerCase(Locale.ROOT).replaceAll("^(mac|windows).*", "$1");
    String arch = processor.replace("amd64", "x86_64").replace("arm64", "aarch64");
    // What counts is the libc that this JVM runs on, and not which others are installed.
    String libc = mappedFiles.contains("/ld-musl-") ? "-musl" : "-gnu";
    return name.replace("mac", "macos") + '-' + arch + (name.equals("linux") ? libc : "");
  }

  private static void loadFromJar() {
    String platform =
        platform(System.getProperty("os.name"), System.getProperty("os.arch"), mappedFiles());
    URL own = NativeLibrary.class.getResource("native/" + platform + '/' + FILE);
    // A plain `mvn install` packs only the library of the machine that it runs on.
    URL library = own != null ? own : NativeLibrary.class.getResource("native/host/" + FILE);
    String cure =
        "Run `mvn -f clients/java install` on this platform, or build the jar for all platforms"
            + " with scripts/build-jar, or give the URL of `boxoffice serve`.";
    if (library == null) {
      throw unusable("this jar has no native library for " + platform + ". " + cure, null);
    }
    List<String> failures = new ArrayList<>();
    for (String folder : folders()) {
      try {
        loadCopy(library, Paths.get(folder));
        return;
      } catch (IOException | UnsatisfiedLinkError e) {
        failures.add(e.toString());
      }
    }
    throw unusable(
        String.format(
            "the native library does not load on %s. If it was built for another platform: %s If"
                + " the folder is read-only or noexec, name another with -D%s. %s",
            platform, cure, FOLDER_PROPERTY, failures),
        null);
  }

  /** The temporary folder is often mounted noexec. */
  private static String[] folders() {
    String chosen = System.getProperty(FOLDER_PROPERTY);
    return chosen != null
        ? new String[] {chosen}
        : new String[] {System.getProperty("java.io.tmpdir"), System.getProperty("user.home")};
  }

  /** Each class loader gets a copy of its own, since the JVM lends a file to only one. */
  private static void loadCopy(URL library, Path parent) throws IOException {
    Path folder = Files.createTempDirectory(parent, FOLDER_PREFIX);
    Path copy = folder.resolve(FILE).toAbsolutePath();
    try (InputStream bytes = library.openStream()) {
      Files.copy(bytes, copy);
      System.load(copy.toString());
    } finally {
      if (!deleteCopy(folder.toFile())) {
        deleteOldCopies(parent.toFile());
      }
    }
  }

  /** Windows keeps a library that is in use, so each JVM clears up after earlier ones. */
  static void deleteOldCopies(File parent) {
    File[] folders = parent.listFiles((in, name) -> name.matches(FOLDER_PREFIX + "\\d+"));
    for (File folder : folders == null ? new File[0] : folders) {
      boolean isOld = System.currentTimeMillis() - folder.lastModified() > TIME_TO_LOAD.toMillis();
      if (isOld && Files.isDirectory(folder.toPath(), LinkOption.NOFOLLOW_LINKS)) {
        deleteCopy(folder);
      }
    }
  }

  private static boolean deleteCopy(File folder) {
    new File(folder, FILE).delete();
    return folder.delete();
  }

  private static String mappedFiles() {
    try {
      return new String(Files.readAllBytes(Paths.get("/proc/self/maps")), ISO_8859_1);
    } catch (IOException notLinux) {
      return "";
    }
  }

  private static BoxofficeException unusable(String message, Throwable cause) {
    return new BoxofficeException("incompatible", message, cause);
  }
}
