import java.io.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.Callable;
import org.apache.commons.codec.*;
import org.apache.commons.codec.binary.*;
import org.apache.commons.codec.binary.Base64;
import org.apache.commons.codec.language.*;
import org.apache.commons.codec.language.bm.*;
import org.apache.commons.codec.net.QuotedPrintableCodec;

/** Prints digests of what the encoders make of jumbled words, bytes and rule files. */
public class CodecOutput {
    static final Random CHANCE = new Random(1);
    static final String[] SOUNDS = ("a,e,i,o,u,y,b,c,d,f,g,h,j,k,l,m,n,p,q,r,s,t,v,w,x,z,ch,sch,cia,tia,tio,tch,dge,gh,gn,"
            + "gned,ph,sio,mb,wh,th,ck,mn,nm,rz,ä,ß,é,ţ,-, ,',de ,van ,d',ben ,de la ").split(",");
    static final String[] TEXT = {"A", "Z", "7", "Q", "a", "=", "==", "=4", "=41", "=\r\n", "\r\n", " ", "\t", "+", "_", "é", "MZXW6YTB"};
    static final String[] LINES = {"/* c", "*/", "// c", "", " ", "x", "a english true", "b french+english false // c", "c d", " e "};

    static String jumble(String[] pieces, int most, String between) {
        StringJoiner joined = new StringJoiner(between);
        for (int count = CHANCE.nextInt(most); count > 0; count--) {
            joined.add(pieces[CHANCE.nextInt(pieces.length)]);
        }
        return joined.toString();
    }

    static byte[] bytes(int most) {
        return jumble(TEXT, most, "").getBytes(StandardCharsets.UTF_8);
    }

    static void show(String label, int turns, Callable<Object> call) {
        long digest = 0;
        for (int turn = 0; turn < turns; turn++) {
            Object value;
            try {
                value = call.call();
            } catch (Exception error) {
                value = error.getClass() + (error instanceof IndexOutOfBoundsException ? "" : error.getMessage());
            }
            digest = digest * 1_000_003 + Arrays.deepToString(new Object[] {value}).hashCode();
        }
        System.out.println(label + " " + digest);
    }

    static Object streamed(BaseNCodecInputStream stream) throws IOException {
        List<Object> seen = new ArrayList<>();
        byte[] buffer = new byte[8];
        seen.add(stream.read(buffer, CHANCE.nextInt(11) - 1, CHANCE.nextInt(6) - 1));
        for (int count = 0; count >= 0; ) {
            seen.add(count = stream.read(buffer, 1, 5));
            seen.add(Arrays.toString(buffer));
        }
        return seen;
    }

    static String ruleFile() throws IOException {
        Files.writeString(Path.of("hidden/rules.txt"), jumble(LINES, 6, "\n"));
        return "rules.txt";
    }

    public static void main(String[] arguments) {
        Metaphone longer = new Metaphone();
        longer.setMaxCodeLen(30);
        for (StringEncoder encoder : List.of(new Metaphone(), longer, new ColognePhonetic())) {
            show(encoder.getClass().getName(), 100_000, () -> encoder.encode(jumble(SOUNDS, 7, "")));
        }
        for (boolean flag : new boolean[] {true, false}) {
            DaitchMokotoffSoundex soundex = new DaitchMokotoffSoundex(flag);
            show("soundex", 20_000, () -> soundex.soundex(jumble(SOUNDS, 9, "")) + soundex.encode(jumble(SOUNDS, 9, "")));
            QuotedPrintableCodec quoted = new QuotedPrintableCodec(flag);
            show("quote", 20_000, () -> quoted.encode(bytes(90)));
            show("unquote", 20_000, () -> quoted.decode(bytes(6)));
            CodecPolicy policy = flag ? CodecPolicy.STRICT : CodecPolicy.LENIENT;
            for (int width : new int[] {0, 8, 10}) {
                byte[] end = {'\r', '\n'};
                for (BaseNCodec codec : List.of(new Base32(width, end, flag, (byte) '=', policy), new Base64(width, end, flag, policy))) {
                    show("encode", 3_000, () -> codec.encode(bytes(12)));
                    show("decode", 9_000, () -> codec.decode(bytes(12)));
                }
                show("stream", 3_000, () -> streamed(new Base64InputStream(new ByteArrayInputStream(bytes(20)), flag, width, end, policy)));
            }
            for (NameType type : NameType.values()) {
                PhoneticEngine engine = new PhoneticEngine(type, flag ? RuleType.APPROX : RuleType.EXACT, flag, 5);
                show("names " + type, 1_500, () -> engine.encode(jumble(SOUNDS, 7, "")));
            }
        }
        for (NameType type : NameType.values()) {
            for (String language : new TreeSet<>(Languages.getInstance(type).getLanguages())) {
                show("rules " + language, 1, () -> Rule.getInstance(type, RuleType.RULES, language));
            }
        }
        show("languages", 1_000, () -> new TreeSet<>(Languages.getInstance(ruleFile()).getLanguages()));
        show("guesses", 1_000, () -> Lang.loadFromResource(ruleFile(), Languages.getInstance(NameType.GENERIC)).guessLanguage("ab"));
    }
}
