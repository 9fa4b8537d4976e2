import static java.lang.Integer.parseInt;

import java.util.Collections;
import java.util.Scanner;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;

/** Runs the Java example on the commands of drivers.js. */
final class Driver {
    private static SnowflakeIds ids;

    public static void main(String[] arguments) {
        for (var lines = new Scanner(System.in); lines.hasNextLine(); ) {
            String[] words = lines.nextLine().split("\t", -1);
            try {
                System.out.println(switch (words[0]) {
                    case "start" -> start(words[1], parseInt(words[2]), words[3]);
                    case "mint" -> mint(parseInt(words[1]), parseInt(words[2]), parseInt(words[3]));
                    default -> sample(words[1], Long.parseLong(words[2]), words[3]);
                });
            } catch (Exception error) {
                System.out.println("error " + error);
            }
        }
    }

    private static String start(String url, int width, String key) {
        ids = new SnowflakeIds(url, key, width);
        return "started";
    }

    private static String mint(int threads, int count, int pauseMs) throws Exception {
        Callable<String> oneThread = () -> {
            var minted = new StringJoiner(" ");
            for (int i = 0; i < count; i++) {
                minted.add(Long.toString(ids.nextId()));
                if (pauseMs > 0) Thread.sleep(pauseMs);
            }
            return minted.toString();
        };
        var pool = Executors.newFixedThreadPool(threads);
        var results = pool.invokeAll(Collections.nCopies(threads, oneThread));
        pool.shutdown();
        var lists = new StringJoiner(";");
        for (var result : results) lists.add(result.get());
        return lists.toString();
    }

    private static String sample(String kind, long atOrAfter, String json) {
        var lease = kind.equals("day")
                ? SnowflakeIds.Lease.allIn("{\"leases\":[" + json + "]}").get(0)
                : new SnowflakeIds.Lease(json, 1, 0);
        long ms = lease.firstMsFrom(atOrAfter);
        var minted = new StringJoiner(" ");
        for (int slot = 0; ms < lease.until && slot < lease.width; slot++) {
            minted.add(Long.toString(lease.idAt(ms, slot)));
        }
        return minted.toString();
    }
}
