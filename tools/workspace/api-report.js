// `api-report.js [--check] [FOLDER...]` writes each library's public API, read from its built declarations, to
// `api.generated.txt`. With `--check` it writes nothing, and fails if a report would change. Either way it fails if a
// public signature mentions a type that programs cannot import.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import ts from 'typescript';
import { libraries, ROOT } from './projects.js';

const REPORT = 'api.generated.txt';
const LONGEST_LINE = 160;

const { values, positionals } = parseArgs({
  options: { check: { type: 'boolean' } },
  allowPositionals: true,
});
const folders = positionals.length > 0 ? positionals : libraries.map(({ folder }) => join(ROOT, folder));
const packages = folders.map((folder) => {
  const { name, exports } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const entries = Object.entries(exports)
    .filter(([, { types }]) => types)
    .map(([path, { types }]) => ({ name: name + path.slice(1), file: resolve(folder, types) }));
  return { name, folder: resolve(folder), entries };
});

const program = ts.createProgram(
  packages.flatMap(({ entries }) => entries.map(({ file }) => file)),
  { module: ts.ModuleKind.NodeNext, noLib: true, types: [] },
);
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed });

const targetOf = (symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
const statementOf = (node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node);
const byName = (a, b) => (a.name < b.name ? -1 : Number(a.name > b.name));

/** The symbol's top-level declarations in this package. */
const declarationsOf = (symbol, folder) =>
  (symbol.declarations ?? [])
    .map(statementOf)
    .filter(({ parent }) => parent && ts.isSourceFile(parent))
    .filter(({ parent }) => resolve(parent.fileName).startsWith(join(folder, 'dist')));

/** One line if it fits, and otherwise one for each member. Comments, private members and file names are left out. */
function print(declaration) {
  const text = printer
    .printNode(ts.EmitHint.Unspecified, declaration, declaration.getSourceFile())
    .replace(/^(export )?(declare )?/, '')
    .replace(/^ +(#private|private [\w ]+);\n/gm, '')
    .replace(/import\("\.[^"]*"\)\./g, '');
  const line = text.replace(/\n */g, ' ');
  return line.length <= LONGEST_LINE
    ? line
    : text.replace(/\n( {8,}| {4}(?=[\]}]))/g, ' ').replace(/\n +/g, '\n  ');
}

function exportsOf({ name, file }) {
  const source = program.getSourceFile(file);
  if (!source) throw new Error(`${name} is not built. Run: npm run build`);
  return checker.getExportsOfModule(checker.getSymbolAtLocation(source)).toSorted(byName);
}

/** The symbols of this package that its exports mention, directly or not, and that none of its entry points exports. */
function unexportedIn({ folder, entries }) {
  const exported = new Set(entries.flatMap(exportsOf).map(targetOf));
  const reached = new Set(exported);
  const visit = (node) => {
    const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    if (symbol && declarationsOf(targetOf(symbol), folder).length > 0) reached.add(targetOf(symbol));
    ts.forEachChild(node, visit);
  };
  // A set's iterator also yields what is added on the way.
  for (const symbol of reached) declarationsOf(symbol, folder).forEach(visit);
  return [...reached].filter((symbol) => !exported.has(symbol)).toSorted(byName);
}

/** One section for each entry point. A declaration is printed once, in the first section that has it. */
function reportOf({ folder, entries }, unexported) {
  const printed = new Set();
  const describe = (symbol) => {
    const target = targetOf(symbol);
    const own = declarationsOf(target, folder);
    if (own.length === 0) return `export { ${symbol.name} } // from another package`;
    // Generated declarations are long, and their own file shows any change to them.
    if (own[0].parent.fileName.endsWith('.generated.d.ts')) return `export { ${symbol.name} } // generated`;
    const alias = symbol.name === target.name ? '' : `${target.name} as `;
    if (printed.has(target)) return `export { ${alias}${symbol.name} } // as above`;
    printed.add(target);
    return [...(alias ? [`// exported as ${symbol.name}`] : []), ...own.map(print)];
  };
  const sections = entries.map((entry) => [
    `// ${entry.name}. Written by \`npm run api\`.`,
    ...exportsOf(entry).flatMap(describe),
  ]);
  if (unexported.length > 0) {
    sections.push(['// Not exported, but part of the types above.', ...unexported.flatMap(describe)]);
  }
  return sections.map((lines) => `${lines.join('\n')}\n`).join('\n');
}

function linesOnlyIn(text, other, mark) {
  const known = new Set(other.split('\n'));
  return text.split('\n').flatMap((line) => (known.has(line) ? [] : `${mark} ${line}`));
}

for (const each of packages) {
  const { name, folder } = each;
  const unexported = unexportedIn(each);
  // A value that is mentioned only as `typeof value`, such as a zod schema, is no type that a program has to name.
  const types = unexported.filter(({ flags }) => flags & ts.SymbolFlags.Type);
  if (types.length > 0) {
    const names = types.map((type) => type.name).join(', ');
    console.error(
      `${name} has types in its public signatures that cannot be imported. Export them: ${names}`,
    );
    process.exitCode = 1;
  }

  const path = join(folder, REPORT);
  const was = existsSync(path) ? readFileSync(path, 'utf8') : '';
  const is = reportOf(each, unexported);
  if (is === was) continue;
  if (values.check) {
    const changes = [...linesOnlyIn(was, is, '-'), ...linesOnlyIn(is, was, '+')];
    console.error(
      [`The API of ${name} has changed. If that is meant, run: npm run api`, ...changes].join('\n'),
    );
    process.exitCode = 1;
  } else {
    writeFileSync(path, is);
    console.log(`Rewrote the report of ${name}`);
  }
}
