// Writes what each library's own `build` script would, but in one process. A `tsc` for each library would load the
// compiler and parse the same type declarations again, which is most of its work.
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { libraries, ROOT } from './projects.js';
import { buildIfChanged } from './stamps.js';

const USUAL_SCRIPT = 'rm -rf dist && tsc --noCheck';

const parsedFiles = new Map();

async function compile(folder) {
  // Loading the compiler takes half a second, which a run with nothing to do can skip.
  const { default: ts } = await import('typescript');
  const problems = [];
  const configHost = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: (problem) => problems.push(problem) };
  const config = ts.getParsedCommandLineOfConfigFile(
    join(folder, 'tsconfig.json'),
    { noCheck: true },
    configHost,
  );
  const host = ts.createCompilerHost(config?.options ?? {});
  const parse = host.getSourceFile;
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeErrors;
  host.getSourceFile = (path, ...rest) => {
    if (!parsedFiles.has(path)) parsedFiles.set(path, parse(path, ...rest));
    return parsedFiles.get(path);
  };
  if (config) {
    rmSync(join(folder, 'dist'), { recursive: true, force: true });
    const program = ts.createProgram(config.fileNames, config.options, host);
    problems.push(...config.errors, ...program.getSyntacticDiagnostics(), ...program.emit().diagnostics);
  }
  if (problems.length > 0) throw new Error(ts.formatDiagnostics(problems, host));
}

/** Folders are included, because a folder's change time shows that a file was added to it. */
const everythingIn = (name) =>
  libraries
    .map(({ folder }) => join(ROOT, folder, name))
    .flatMap((top) => [top, ...readdirSync(top, { recursive: true }).map((path) => join(top, path))]);

await buildIfChanged('libraries', async () => {
  for (const { folder, manifest } of libraries) {
    if (manifest.scripts.build === USUAL_SCRIPT) await compile(join(ROOT, folder));
    else execFileSync('npm', ['run', '-s', 'build', '-w', folder], { cwd: ROOT, stdio: 'inherit' });
  }
  return { inputs: everythingIn('src'), outputs: everythingIn('dist') };
});
