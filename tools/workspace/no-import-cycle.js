// An ESLint rule: no file may reach itself through relative imports. The `no-cycle` rule of eslint-plugin-import does
// not follow `import type`, but a reader has to, so this one does. Cycles between packages are nx's to report.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

const importsByFile = new Map();

function importsOf(file) {
  if (!importsByFile.has(file)) {
    const { importedFiles } = ts.preProcessFile(existsSync(file) ? readFileSync(file, 'utf8') : '');
    const paths = importedFiles.map(({ fileName }) => fileName).filter((name) => name.startsWith('.'));
    importsByFile.set(
      file,
      paths.map((path) => resolve(dirname(file), path)),
    );
  }
  return importsByFile.get(file);
}

/** The shortest chain of imports that leads from `start` to `goal`, if there is one. */
function findChain(start, goal) {
  const chains = new Map([[start, [start]]]);
  for (const [file, chain] of chains) {
    if (file === goal) return chain;
    for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...chain, next]);
  }
  return undefined;
}

export const noImportCycle = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    const folder = dirname(context.filename);
    const check = ({ source }) => {
      const chain =
        source?.value.startsWith('.') && findChain(resolve(folder, source.value), context.filename);
      if (!chain) return;
      const names = chain.map((file) => relative(folder, file)).join(' → ');
      context.report({
        node: source,
        message: `Import cycle: ${names}. Move what they share to a file of its own.`,
      });
    };
    return { ImportDeclaration: check, ExportNamedDeclaration: check, ExportAllDeclaration: check };
  },
};
