import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.common.utils.internals.Exit;

/**
 * Runs many calls of Kafka's tools in one JVM. Call N is N.args, a class and its arguments on one
 * line each, and N.in. It leaves N.out, N.err and N.status.
 */
public class RunTools {
    public static void main(String[] args) throws Exception {
        Exit.setShutdownHookAdder((name, hook) -> {});
        for (int n = 0; Files.exists(Path.of(args[0], n + ".args")); n++) {
            run(Path.of(args[0], String.valueOf(n)).toString());
        }
        Runtime.getRuntime().halt(0);
    }

    static void run(String call) throws Exception {
        List<String> words = Files.readAllLines(Path.of(call + ".args"));
        System.setIn(new FileInputStream(call + ".in"));
        System.setOut(new PrintStream(call + ".out"));
        System.setErr(new PrintStream(call + ".err"));
        CompletableFuture<Integer> status = new CompletableFuture<>();
        // Like System.exit, this never returns.
        Exit.setExitProcedure((code, message) -> {
            status.complete(code);
            new Semaphore(0).acquireUninterruptibly();
        });
        new Thread(() -> {
            try {
                Object arguments = words.subList(1, words.size()).toArray(new String[0]);
                Class.forName(words.get(0)).getMethod("main", String[].class).invoke(null, arguments);
                status.complete(0);
            } catch (ReflectiveOperationException e) {
                e.printStackTrace();
                status.complete(1);
            }
        }).start();
        Files.writeString(Path.of(call + ".status"), status.get().toString());
    }
}
