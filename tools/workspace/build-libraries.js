// Writes what each library's own `build` script would, but in one process. A `tsc` for each library would load the
// compiler and parse the same type declarations again, which is most of its work.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { libraries, ROOT } from './projects.js';

const USUAL_SCRIPT = 'rm -rf dist && tsc --noCheck';

const problems = [];
const configHost = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: (problem) => problems.push(problem) };
const parsedFiles = new Map();

function compile(folder) {
  const config = ts.getParsedCommandLineOfConfigFile(
    join(folder, 'tsconfig.json'),
    { noCheck: true },
    configHost,
  );
  if (!config) return;
  const host = ts.createCompilerHost(config.options);
  const parse = host.getSourceFile;
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeErrors;
  host.getSourceFile = (path, ...rest) => {
    if (!parsedFiles.has(path)) parsedFiles.set(path, parse(path, ...rest));
    return parsedFiles.get(path);
  };
  rmSync(join(folder, 'dist'), { recursive: true, force: true });
  const program = ts.createProgram(config.fileNames, config.options, host);
  problems.push(...config.errors, ...program.getSyntacticDiagnostics(), ...program.emit().diagnostics);
}

for (const { folder, manifest } of libraries) {
  if (manifest.scripts.build === USUAL_SCRIPT) compile(join(ROOT, folder));
  else execFileSync('npm', ['run', '-s', 'build', '-w', folder], { cwd: ROOT, stdio: 'inherit' });
}

if (problems.length > 0) console.error(ts.formatDiagnostics(problems, ts.createCompilerHost({})));
process.exitCode = problems.length > 0 ? 1 : 0;
