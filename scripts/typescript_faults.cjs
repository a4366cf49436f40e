// Prints the faults that can be seeded in the given JavaScript or TypeScript files, as JSON.
// It parses them with the `typescript` package of the project in the working folder.
const fs = require("fs");
const ts = require(require.resolve("typescript", { paths: [process.cwd()] }));

const Kind = ts.SyntaxKind;
const SWAPPED_OPERATORS = { "===": "!==", "!==": "===", "<": ">=", ">": "<=", "&&": "||", "||": "&&", "+": "-", "-": "+" };

/** The text that gives a literal another value, if the node is one. */
function changedLiteral(node) {
  if (ts.isStringLiteral(node) && !ts.isCallExpression(node.parent) && node.parent.name !== node) {
    return JSON.stringify(`${node.text}x`);
  }
  if (ts.isNumericLiteral(node)) return String(Number(node.text) + 1);
  if (node.kind === Kind.TrueKeyword) return "false";
  return node.kind === Kind.FalseKeyword ? "true" : undefined;
}

/** Each edit of a node in a function's body, as its kind, the node to replace, and the new text. */
function* editsInside(node) {
  const literal = changedLiteral(node);
  if (literal) yield ["changed literal", node, literal];
  if (ts.isIfStatement(node)) yield ["negated condition", node.expression, `!(${node.expression.getText()})`];
  if (ts.isReturnStatement(node) && node.expression) yield ["lost result", node, `return void (${node.expression.getText()});`];
  if (ts.isExpressionStatement(node) || ts.isThrowStatement(node)) yield ["removed statement", node, "{}"];
  const swapped = ts.isBinaryExpression(node) && SWAPPED_OPERATORS[node.operatorToken.getText()];
  if (swapped) yield ["changed operator", node.operatorToken, swapped];
}

/** The same for a node outside function bodies. */
function* editsOutside(node) {
  const literal = changedLiteral(node);
  if (literal) yield [ts.findAncestor(node, ts.isParameter) ? "changed default" : "changed constant", node, literal];
  if (ts.isExpressionStatement(node)) yield ["removed call", node, "{}"];
  if (ts.isMethodDeclaration(node) && ts.isClassLike(node.parent)) yield ["removed method", node, ""];
  if (ts.isPropertyDeclaration(node) && node.initializer) yield ["removed class attribute", node, ""];
  if (ts.isExportDeclaration(node) && !node.isTypeOnly) yield ["removed export", node, ""];
  if (ts.isImportDeclaration(node) && !node.importClause?.isTypeOnly) yield ["removed import", node, ""];
  const [first, second] = ts.isFunctionLike(node) && node.body ? node.parameters : [];
  if (second && !second.dotDotDotToken && first.name.getText() !== "this") {
    yield ["swapped parameters", { getStart: () => first.getStart(), end: second.end }, `${second.getText()}, ${first.getText()}`];
  }
}

function faultsIn(path) {
  const source = ts.createSourceFile(path, fs.readFileSync(path, "utf8"), ts.ScriptTarget.Latest, true);
  const faults = [];
  const positionOf = (offset) => {
    const { line, character } = source.getLineAndCharacterOfPosition(offset);
    return [line + 1, Buffer.byteLength(source.text.slice(offset - character, offset))];
  };
  const visit = (node, isInside) => {
    // No fault in a type can break a test that runs.
    if (ts.isTypeNode(node) || ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node)) return;
    for (const [kind, replaced, text] of isInside ? editsInside(node) : editsOutside(node)) {
      faults.push({ path, isInside, kind, start: positionOf(replaced.getStart()), end: positionOf(replaced.end), text });
    }
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return;
    ts.forEachChild(node, (child) => visit(child, isInside || (ts.isFunctionLike(node) && child === node.body)));
  };
  visit(source, false);
  return faults;
}

process.stdout.write(JSON.stringify(process.argv.slice(2).flatMap(faultsIn)));
