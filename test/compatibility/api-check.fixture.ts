// Compares a released declaration file with the package as it is now, by having TypeScript check one against the other.
import ts from 'typescript';

const PREFIX = 'Released_';

type Named = ts.Node & {
  readonly name: ts.Identifier;
  readonly typeParameters?: ts.NodeArray<ts.TypeParameterDeclaration>;
};

const isType = (node: ts.Node): boolean => ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node);

/** The declarations that a file marks `export`. */
function exportedIn(file: ts.SourceFile): Named[] {
  return file.statements
    .filter(
      (each) =>
        ts.canHaveModifiers(each) &&
        ts.getModifiers(each)?.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword),
    )
    .flatMap(
      (each) => (ts.isVariableStatement(each) ? [...each.declarationList.declarations] : [each]) as Named[],
    );
}

/** One line that compiles only if programs can use the current `name` wherever they used the released one. */
function assertionFor(declaration: Named, receivedOnly: readonly string[]): string {
  const {
    name: { text: name },
    typeParameters = [],
  } = declaration;
  const asValue = `const is_${name}: typeof ${PREFIX}${name} = ${name};`;
  // A class also stands for the type of its instances, but with private members only the class itself can make one.
  if (!isType(declaration)) return `{ ${asValue} }`;
  // A program may both receive and build a value of an exported type, so assignment must work in both directions.
  const compare = (parameters: readonly ts.TypeParameterDeclaration[]): string => {
    const list = (items: string[]) => (items.length > 0 ? `<${items.join(', ')}>` : '');
    const applied = name + list(parameters.map((each) => each.name.text));
    const built = receivedOnly.includes(name) ? '' : ', built: typeof is = was';
    return `${list(parameters.map((each) => each.getText()))}(was: ${PREFIX}${applied}, is: ${applied}) => { const received: typeof was = is${built}; };`;
  };
  const required = typeParameters.filter((each) => !each.default);
  return compare(typeParameters) + (required.length < typeParameters.length ? compare(required) : '');
}

/**
 * The source of a module that compiles only if `specifier` still offers what `declarations` did. Each released export
 * is renamed, and its name is imported from the package. So a released declaration that mentions another export means the
 * current one, as it would in a released program, and a change is reported once and not wherever the type is used.
 * `receivedOnly` names the types that programs never build, which may therefore gain required members.
 */
export function checkModuleFor(
  specifier: string,
  declarations: string,
  receivedOnly: readonly string[] = [],
): string {
  const file = ts.createSourceFile('released.ts', declarations, ts.ScriptTarget.Latest, true);
  const exported = exportedIn(file);
  const renamed = exported.reduceRight(
    (text, { name }) => text.slice(0, name.getStart()) + PREFIX + text.slice(name.getStart()),
    declarations,
  );
  return [
    renamed.replace(/ (#private|private [\w ]+);/g, ''),
    ...new Set(exported.map(({ name }) => `import { ${name.text} } from '${specifier}';`)),
    ...(declarations.match(/(?<=from another package: )\w+/g) ?? []).map(
      (name) => `import { ${name} as is_${name} } from '${specifier}';`,
    ),
    ...new Set(exported.map((each) => `${assertionFor(each, receivedOnly)} // ${each.name.text}`)),
  ].join('\n');
}

/**
 * Members of released types that are gone. Assignment does not show the loss of an optional member, but a program that
 * sets or reads one stops compiling.
 */
function lostMembers(checker: ts.TypeChecker, file: ts.SourceFile): string[] {
  const variants = (type: ts.Type) => (type.isUnion() ? type.types : [type]);
  const isReleased = (symbol: ts.Symbol) =>
    symbol.declarations?.some((each) => each.getSourceFile() === file);
  const seen = new Set<ts.Type>();

  function compare(was: readonly ts.Type[], is: readonly ts.Type[], path: string): string[] {
    const current = is.flatMap(variants);
    return was.flatMap(variants).flatMap((type) => {
      if (current.includes(type) || seen.has(type)) return [];
      seen.add(type);
      const elementOf = (each: ts.Type) => each.getNumberIndexType() ?? [];
      const signatures = (each: ts.Type) => [...each.getCallSignatures(), ...each.getConstructSignatures()];
      const [before, after] = [signatures(type), current.flatMap(signatures)];
      const parametersAt = (all: ts.Signature[], index: number) =>
        all
          .flatMap(({ parameters }) => parameters.slice(index, index + 1))
          .map((each) => checker.getTypeOfSymbol(each));
      const results = (all: ts.Signature[]) => all.map((each) => each.getReturnType());
      return [
        ...type
          .getProperties()
          .filter(isReleased)
          .flatMap((member) => {
            const kept = current.flatMap((each) => each.getProperty(member.name) ?? []);
            if (kept.length === 0) return `${path}.${member.name} is gone`;
            return compare(
              [checker.getTypeOfSymbol(member)],
              kept.map((each) => checker.getTypeOfSymbol(each)),
              `${path}.${member.name}`,
            );
          }),
        ...(checker.isArrayType(type)
          ? compare([elementOf(type)].flat(), current.flatMap(elementOf), `${path}[]`)
          : []),
        ...(before[0]?.parameters ?? []).flatMap(({ name }, index) =>
          compare(parametersAt(before, index), parametersAt(after, index), `${path}(${name})`),
        ),
        ...compare(results(before), results(after), `${path}()`),
      ];
    });
  }

  const imports = checker.getSymbolsInScope(file, ts.SymbolFlags.Alias);
  return exportedIn(file).flatMap((declaration) => {
    const name = declaration.name.text.slice(PREFIX.length);
    const [was, alias] = [
      checker.getSymbolAtLocation(declaration.name),
      imports.find((each) => each.name === name),
    ];
    const is = alias && checker.getAliasedSymbol(alias);
    if (!was || !is?.declarations) return [];
    const typeOf = (symbol: ts.Symbol) =>
      isType(declaration) ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
    return compare([typeOf(was)], [typeOf(is)], name);
  });
}

/** Compiles `modules`, which exist only in memory, and `paths`. Gives a function that lists the problems of one file. */
export function compile(
  modules: ReadonlyMap<string, string>,
  paths: readonly string[],
  root: string,
): (path: string) => string[] {
  const options: ts.CompilerOptions = {
    target: ts.ScriptTarget.ES2023,
    lib: ['lib.es2023.d.ts'],
    module: ts.ModuleKind.NodeNext,
    types: ['node'],
    typeRoots: [`${root}node_modules/@types`],
    strict: true,
    noUncheckedIndexedAccess: true,
    allowImportingTsExtensions: true,
    noEmit: true,
  };
  const host = ts.createCompilerHost(options);
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeErrors;
  host.readFile = (path) => modules.get(path) ?? ts.sys.readFile(path);
  host.fileExists = (path) => modules.has(path) || ts.sys.fileExists(path);
  const program = ts.createProgram([...modules.keys(), ...paths], options, host);

  return (path) => {
    const file = program.getSourceFile(path);
    if (!file) throw new Error(`${path} was not compiled`);
    const lines = file.text.split('\n');
    const errors = [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
      ({ start = 0, messageText }) => {
        const { line } = file.getLineAndCharacterOfPosition(start);
        const subject = / \/\/ (\w+)$/.exec(lines[line] ?? '')?.[1] ?? `line ${line + 1}`;
        return `${subject}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`;
      },
    );
    return [...errors, ...(file.text.includes(PREFIX) ? lostMembers(program.getTypeChecker(), file) : [])];
  };
}
