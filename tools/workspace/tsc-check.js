// Type-checks the files of every tsconfig.json, as one program for each set of compiler options.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { projects, ROOT } from './projects.js';

const problems = [];
const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: (problem) => problems.push(problem) };
const programs = new Map();

for (const folder of [...projects.map((project) => project.folder), 'docs/examples']) {
  const file = join(ROOT, folder, 'tsconfig.json');
  const config = existsSync(file) && ts.getParsedCommandLineOfConfigFile(file, {}, host);
  if (!config) continue;
  problems.push(...config.errors);
  const { rootDir, outDir, configFilePath, noEmit, ...options } = config.options;
  const key = JSON.stringify(options);
  programs.set(key, [...(programs.get(key) ?? []), ...config.fileNames]);
}

for (const [key, files] of programs) {
  const program = ts.createProgram(files, { ...JSON.parse(key), rootDir: ROOT, noEmit: true });
  // The web page's program imports types from most packages, whose own program checks them already.
  const elsewhere = new Set([...programs].flatMap(([other, theirs]) => (other === key ? [] : theirs)));
  const own = program.getSourceFiles().filter(({ fileName }) => !elsewhere.has(fileName));
  problems.push(
    ...program.getOptionsDiagnostics(),
    ...program.getSyntacticDiagnostics(),
    ...program.getGlobalDiagnostics(),
    ...own.flatMap((file) => [
      ...program.getSemanticDiagnostics(file),
      ...program.getDeclarationDiagnostics(file),
    ]),
  );
}

const format = process.stdout.isTTY ? ts.formatDiagnosticsWithColorAndContext : ts.formatDiagnostics;
const place = {
  getCurrentDirectory: () => ROOT,
  getCanonicalFileName: (name) => name,
  getNewLine: () => '\n',
};
const count = [...programs.values()].flat().length;
console.log(problems.length > 0 ? format(problems, place) : `tsc: ${count} files are sound`);
process.exitCode = problems.length > 0 ? 1 : 0;
