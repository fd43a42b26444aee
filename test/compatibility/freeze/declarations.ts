import { join } from 'node:path';
import ts from 'typescript';

/** Each package's public API as one declaration file with no comments. Unlike `api.generated.txt`, it compiles. */
export function declarationsOf(checkout: string, packages: readonly string[]): Map<string, string> {
  const distOf = (name: string) => join(checkout, 'packages', name, 'dist/');
  const entries = packages.map((name) => `${distOf(name)}index.d.ts`);
  const program = ts.createProgram(entries, { module: ts.ModuleKind.NodeNext, noLib: true, types: [] });
  return new Map(packages.map((name) => [name, rollUp(program, distOf(name))]));
}

function rollUp(program: ts.Program, dist: string): string {
  const checker = program.getTypeChecker();
  const entry = program.getSourceFile(`${dist}index.d.ts`);
  const module = entry && checker.getSymbolAtLocation(entry);
  if (!module) throw new Error(`${dist} is not built. Run \`npm run build\` in the checkout.`);

  const targetOf = (symbol: ts.Symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const statementsOf = ({ declarations = [] }: ts.Symbol) =>
    declarations
      .map((each) => (ts.isVariableDeclaration(each) ? each.parent.parent : each))
      .filter(({ parent }) => parent && ts.isSourceFile(parent) && parent.fileName.startsWith(dist));

  const exports = checker.getExportsOfModule(module).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const own = exports.filter((each) => statementsOf(targetOf(each)).length > 0);
  // Programs cannot construct a class that is exported with `export type`, so only its instance type is API.
  const typeOnly = own.filter(
    (each) =>
      targetOf(each).flags & ts.SymbolFlags.Class &&
      each.declarations?.some(ts.isTypeOnlyImportOrExportDeclaration),
  );
  const names = new Map(
    own.filter((each) => !typeOnly.includes(each)).map((each) => [targetOf(each), each.name]),
  );
  const exported = new Set(names.keys());
  const imports = new Set<string>();

  /** Two files may declare the same name, so one that is not exported gets a number. */
  function nameOf(symbol: ts.Symbol): string {
    if (!names.has(symbol)) names.set(symbol, `${symbol.name}$${names.size}`);
    return names.get(symbol) ?? '';
  }

  function textOf(node: ts.Node): string {
    if (ts.isJSDoc(node) || node.kind === ts.SyntaxKind.ExportKeyword) return '';
    if (ts.isImportTypeNode(node) && node.qualifier && node.argument.getText().startsWith('".')) {
      const typeArguments = node.typeArguments ? `<${node.typeArguments.map(textOf).join(', ')}>` : '';
      return `${node.isTypeOf ? 'typeof ' : ''}${textOf(node.qualifier)}${typeArguments}`;
    }
    if (!ts.isIdentifier(node))
      return node.getChildCount() > 0 ? node.getChildren().map(textOf).join(' ') : node.getText();
    const symbol = checker.getSymbolAtLocation(node);
    if (symbol && statementsOf(targetOf(symbol)).length > 0) return nameOf(targetOf(symbol));
    const [alias] = symbol?.declarations ?? [];
    const source = ts.findAncestor(alias, ts.isImportDeclaration)?.moduleSpecifier.getText();
    if (alias && source) {
      const binding = alias.getText().replace(/^type /, '');
      imports.add(`import ${ts.isImportSpecifier(alias) ? `{ ${binding} }` : binding} from ${source};`);
    }
    return node.text;
  }

  const lines = typeOnly.map((each) => `export type ${each.name} = ${nameOf(targetOf(each))};`);
  // A map's iterator also yields the entries that `nameOf` adds on the way.
  for (const symbol of names.keys()) {
    for (const statement of statementsOf(symbol))
      lines.push(`${exported.has(symbol) ? 'export ' : ''}${textOf(statement)}`);
  }
  const foreign = exports.filter((each) => !own.includes(each)).map(({ name }) => name);
  const reexports = foreign.map((name) => `// Also exported, from another package: ${name}`);
  const file = ts.createSourceFile(
    'index.d.ts',
    [...[...imports].sort(), ...lines].join('\n'),
    ts.ScriptTarget.Latest,
  );
  // One line for each declaration.
  return [
    ts
      .createPrinter()
      .printFile(file)
      .replace(/\n( +|(?=[}\])]))/g, ' '),
    ...reexports,
    '',
  ].join('\n');
}
