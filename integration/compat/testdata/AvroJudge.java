import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;

/** Reads pairs of schemas, one schema a line. Prints both as Avro does, then whether each can read the other. */
public class AvroJudge {
    public static void main(String[] args) throws IOException {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            Schema first = parse(line);
            Schema second = parse(in.readLine());
            out.println(first == null ? "invalid" : first);
            out.println(second == null ? "invalid" : second);
            out.println(first == null || second == null ? "-" : reads(first, second) + " " + reads(second, first));
        }
    }

    private static Schema parse(String text) {
        try {
            return new Schema.Parser().parse(text);
        } catch (RuntimeException refused) {
            return null;
        }
    }

    private static boolean reads(Schema reader, Schema writer) {
        try {
            return SchemaCompatibility.checkReaderWriterCompatibility(reader, writer).getType() == SchemaCompatibility.SchemaCompatibilityType.COMPATIBLE;
        } catch (RuntimeException ambiguousAlias) {
            return false;
        }
    }
}
