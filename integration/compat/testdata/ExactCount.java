import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Produced;

/**
 * Counts the values of topic "words" into "counts", exactly once, and prints the hosts that can be asked for counts.
 * Arguments: brokers, state directory, and any settings as key=value.
 */
public class ExactCount {
    public static void main(String[] args) throws InterruptedException {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", args[0]);
        settings.put("state.dir", args[1]);
        settings.put("application.id", "exact-count");
        settings.put("processing.guarantee", "exactly_once_v2");
        // Every step of every count is written, so that a lost or repeated one shows.
        settings.put("statestore.cache.max.bytes", "0");
        // A transaction is open nearly all the time, and so when a process is killed.
        settings.put("commit.interval.ms", "500");
        for (int i = 2; i < args.length; i++) {
            String[] setting = args[i].split("=", 2);
            settings.put(setting[0], setting[1]);
        }

        StreamsBuilder builder = new StreamsBuilder();
        builder.stream("words", Consumed.with(Serdes.String(), Serdes.String()))
            .groupBy((key, word) -> word, Grouped.with(Serdes.String(), Serdes.String()))
            .count()
            .toStream()
            .mapValues(count -> Long.toString(count))
            .to("counts", Produced.with(Serdes.String(), Serdes.String()));
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.start();
        while (streams.state().isRunningOrRebalancing()) {
            System.out.println(streams.metadataForAllStreamsClients().stream()
                .filter(instance -> !instance.stateStoreNames().isEmpty() && !instance.standbyStateStoreNames().isEmpty())
                .map(instance -> instance.host())
                .sorted()
                .toList());
            Thread.sleep(1000);
        }
    }
}
