import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs each script of Flink SQL as a streaming job in this process, and prints the CPU seconds that it took. */
public final class Runner {
  private static final String LOOPBACK = "127.0.0.1";
  private static final Map<String, String> SETTINGS = Map.ofEntries(
      Map.entry("execution.runtime-mode", "STREAMING"),
      Map.entry("parallelism.default", "1"),
      Map.entry("pipeline.object-reuse", "true"),
      Map.entry("state.backend.type", "hashmap"),
      Map.entry("table.local-time-zone", "UTC"),
      Map.entry("taskmanager.memory.managed.size", "32m"),
      Map.entry("taskmanager.memory.network.min", "8m"),
      Map.entry("taskmanager.memory.network.max", "8m"),
      Map.entry("jobmanager.bind-host", LOOPBACK),
      Map.entry("jobmanager.rpc.address", LOOPBACK),
      Map.entry("rest.address", LOOPBACK),
      Map.entry("rest.bind-address", LOOPBACK),
      Map.entry("taskmanager.bind-host", LOOPBACK),
      Map.entry("taskmanager.host", LOOPBACK));

  public static void main(String[] scripts) throws Exception {
    var system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    for (String script : scripts) {
      long before = system.getProcessCpuTime();
      var tables = TableEnvironment.create(Configuration.fromMap(SETTINGS));
      for (String statement : Files.readString(Path.of(script)).split(";\\s*")) tables.executeSql(statement).await();
      System.out.println((system.getProcessCpuTime() - before) / 1e9);
    }
    System.exit(0);
  }
}
