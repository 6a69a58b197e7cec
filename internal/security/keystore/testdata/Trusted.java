import java.io.FileInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.TreeSet;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Adds to each line of "store password" the subjects that Java trusts in that store. A dash is no password. */
public class Trusted {
    public static void main(String[] args) throws Exception {
        for (String line : Files.readAllLines(Path.of(args[0]))) {
            String[] words = line.split(" ");
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(new FileInputStream(words[0]), words[1].equals("-") ? null : words[1].toCharArray());
            TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
            factory.init(store);
            TreeSet<String> subjects = new TreeSet<>();
            for (var certificate : ((X509TrustManager) factory.getTrustManagers()[0]).getAcceptedIssuers()) {
                subjects.add(certificate.getSubjectX500Principal().getName());
            }
            System.out.println((line + " " + String.join(" ", subjects)).strip());
        }
    }
}
