// Prints each function in the given files whose cyclomatic complexity, as ESLint counts it, is over ten.
const { readFileSync } = require("node:fs");
const { resolve } = require("node:path");

const ts = require(resolve("node_modules/typescript"));
const BRANCHES = /^(IfStatement|ConditionalExpression|CaseClause|CatchClause|(For|ForIn|ForOf|While|Do)Statement)$/;

for (const path of process.argv.slice(2)) {
  const source = ts.createSourceFile(path, readFileSync(path, "utf8"), ts.ScriptTarget.Latest, true);
  const branchesIn = (node) => {
    const isLogical = ts.isBinaryExpression(node) && /^(&&|\|\||\?\?)=?$/.test(node.operatorToken.getText());
    let count = Number(isLogical || BRANCHES.test(ts.SyntaxKind[node.kind]));
    ts.forEachChild(node, (child) => void (count += branchesIn(child)));
    if (!ts.isFunctionLike(node)) return count;
    if (count + 1 > 10) console.log(path, node.name?.getText(), count + 1);
    return 0;
  };
  branchesIn(source);
}
