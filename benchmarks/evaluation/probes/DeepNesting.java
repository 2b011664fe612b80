import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.util.*;
import javax.tools.*;

/** Prints each if, loop, switch or try in the given files that lies inside three others. */
public class DeepNesting {
    static final Set<Tree.Kind> NESTING = EnumSet.of(Tree.Kind.IF, Tree.Kind.FOR_LOOP, Tree.Kind.ENHANCED_FOR_LOOP,
            Tree.Kind.WHILE_LOOP, Tree.Kind.DO_WHILE_LOOP, Tree.Kind.SWITCH, Tree.Kind.TRY);

    public static void main(String[] paths) throws Exception {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = compiler.getStandardFileManager(null, null, java.nio.charset.StandardCharsets.UTF_8);
        JavacTask task = (JavacTask) compiler.getTask(null, files, null, null, null, files.getJavaFileObjects(paths));
        for (CompilationUnitTree unit : task.parse()) {
            Set<Tree> elseIfs = new HashSet<>();
            new TreeScanner<Void, Integer>() {
                @Override
                public Void scan(Tree tree, Integer depth) {
                    if (tree instanceof IfTree) {
                        elseIfs.add(((IfTree) tree).getElseStatement());
                    }
                    boolean nests = tree != null && NESTING.contains(tree.getKind())
                            && !(tree instanceof IfTree && elseIfs.contains(tree));
                    if (nests && depth == 3) {
                        long start = Trees.instance(task).getSourcePositions().getStartPosition(unit, tree);
                        System.out.println(unit.getSourceFile().getName() + ":" + unit.getLineMap().getLineNumber(start));
                    }
                    return super.scan(tree, nests ? depth + 1 : depth);
                }
            }.scan(unit, 0);
        }
    }
}
