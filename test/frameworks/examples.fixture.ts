import { readFileSync } from 'node:fs';
import { examplePath } from './node.fixture.ts';

/** An example in which each first text is replaced by the second, at the indentation that the first has. */
export function edited(example: string, ...edits: [string, string][]): string {
  return edits.reduce(
    (manifest, [from, to]) => {
      const indent = manifest
        .split('\n')
        .find((line) => line.trimStart().startsWith(from))
        ?.match(/^ */)?.[0];
      if (indent === undefined) throw new Error(`${example} has no line that begins with ${from}`);
      return manifest.replace(`\n${indent}${from}`, () => `\n${indent}${to.replaceAll('\n', `\n${indent}`)}`);
    },
    readFileSync(examplePath(example), 'utf8'),
  );
}
