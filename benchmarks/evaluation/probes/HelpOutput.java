import java.io.PrintWriter;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import org.apache.commons.cli.*;

/** Prints HelpFormatter's API, and its output with settings, public fields and overridden methods. */
@SuppressWarnings("deprecation")
public class HelpOutput {
    public static void main(String[] arguments) {
        Arrays.stream(HelpFormatter.class.getDeclaredMethods())
            .filter(method -> (method.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) != 0)
            .map(Object::toString).sorted().forEach(System.out::println);
        for (HelpFormatter formatter : formatters()) {
            print(formatter);
            formatter.defaultNewLine = "$\n";
            formatter.defaultOptPrefix = "/";
            formatter.defaultLongOptPrefix = "//";
            formatter.defaultArgName = "";
            formatter.defaultSyntaxPrefix = "try: ";
            formatter.setLongOptSeparator("=");
            formatter.setOptionComparator(null);
            print(formatter);
        }
    }

    static HelpFormatter[] formatters() {
        return new HelpFormatter[] {
            new HelpFormatter(),
            new HelpFormatter() {
                protected String createPadding(int length) { return ".".repeat(length); }
                protected String rtrim(String text) { return super.rtrim(text) + "|"; }
            },
            new HelpFormatter() {
                protected int findWrapPos(String text, int width, int start) {
                    return super.findWrapPos(text, width + 5, start);
                }
            },
            new HelpFormatter() {
                protected StringBuffer renderWrappedText(StringBuffer out, int width, int tab, String text) {
                    return super.renderWrappedText(out.append('>'), width, tab, text);
                }
                protected StringBuffer renderOptions(StringBuffer out, int width, Options options, int left, int gap) {
                    return super.renderOptions(out.append("Options\n"), width, options, left, gap);
                }
                public void printWrapped(PrintWriter out, int width, int tab, String text) {
                    super.printWrapped(out, width, tab, text.toUpperCase());
                }
            },
            new HelpFormatter() {
                public String getNewLine() { return "~\n"; }
                public String getOptPrefix() { return "+"; }
                public String getLongOptPrefix() { return "++"; }
                public String getLongOptSeparator() { return ":"; }
                public String getArgName() { return "value"; }
                public String getSyntaxPrefix() { return "run "; }
                public Comparator<Option> getOptionComparator() { return Comparator.comparing(Option::toString).reversed(); }
            },
        };
    }

    static void print(HelpFormatter formatter) {
        Options options = new Options()
            .addOption("z", "zone", true, "where to run, in a description long enough to be wrapped at any width\nand a second line")
            .addOption(Option.builder().longOpt("level").hasArg().argName("n").required().build())
            .addOption(Option.builder("e").hasArg().argName("").desc("averyveryveryverylongwordthatcannotbewrapped\tat all ").build())
            .addOptionGroup(new OptionGroup().addOption(new Option("b", "second")).addOption(new Option("a", "first")));
        PrintWriter out = new PrintWriter(System.out);
        for (int width : new int[] {30, 74}) {
            formatter.printHelp(out, width, "app", "A header\n\nof  two paragraphs ", options, 2, 3, "A footer", true);
            formatter.printHelp(out, width, "app [options] a-long-list-of-files more-files", null, options, 0, 1, "", false);
        }
        out.flush();
    }
}
