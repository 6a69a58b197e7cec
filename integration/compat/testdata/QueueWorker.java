import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Works through the numbers in topic "jobs" as a member of share group "workers", until it is stopped.
 * It rejects multiples of 10, always releases those that end in 5, and renews the lock on those that end in 7 once.
 * It prints each delivery, and each accept that the broker has confirmed.
 */
public class QueueWorker {
    public static void main(String[] args) {
        Map<String, Object> settings = Map.of(
            "bootstrap.servers", args[0], "group.id", "workers", "share.acknowledgement.mode", "explicit",
            "share.acquire.mode", args[1], "max.poll.records", 20);
        var renewed = new java.util.HashSet<Integer>();
        try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of("jobs"));
            while (true) {
                var accepted = new StringBuilder();
                for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(200))) {
                    int number = Integer.parseInt(record.value());
                    System.out.println("delivered " + number + " " + record.deliveryCount().orElseThrow());
                    AcknowledgeType verdict = switch (number % 10) {
                        case 0 -> AcknowledgeType.REJECT;
                        case 5 -> AcknowledgeType.RELEASE;
                        case 7 -> renewed.add(number) ? AcknowledgeType.RENEW : AcknowledgeType.ACCEPT;
                        default -> AcknowledgeType.ACCEPT;
                    };
                    consumer.acknowledge(record, verdict);
                    if (verdict == AcknowledgeType.ACCEPT) {
                        accepted.append("accepted " + number + "\n");
                    }
                }
                if (consumer.commitSync().values().stream().noneMatch(Optional<KafkaException>::isPresent)) {
                    System.out.print(accepted);
                }
            }
        }
    }
}
