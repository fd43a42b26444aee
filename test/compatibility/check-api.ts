// Prints, as JSON, the problems that TypeScript finds in each check. `api.test.ts` runs this as a process of its own,
// because the compiler is several times slower inside jest.
import { readdirSync, readFileSync } from 'node:fs';
import { checkModuleFor, compile } from './api-check.fixture.ts';
import { releasedPath, ROOT } from './released.fixture.ts';

// Only the engine makes these: a CachedJob comes from the controller's `trim`, and the other two are or hold an instance
// of a class that programs cannot construct.
const RECEIVED_ONLY: Record<string, string[]> = {
  '@muster/training-job-controller': ['CachedJob', 'Census', 'CompanionContext'],
};

const modules = new Map<string, string>();
const checks = new Map<string, string>();

function add(title: string, source: string): void {
  const path = releasedPath(`${title.replace(/\W+/g, '-')}.ts`);
  modules.set(path, source);
  checks.set(title, path);
}

for (const file of readdirSync(releasedPath('api'))) {
  const name = `@muster/${file.replace('.generated.txt', '')}`;
  add(name, checkModuleFor(name, readFileSync(releasedPath(`api/${file}`), 'utf8'), RECEIVED_ONLY[name]));
}

// Released programs type their objects with kubernetes-types, which the released packages did too.
const { exports } = JSON.parse(readFileSync(`${ROOT}packages/kubernetes-api/package.json`, 'utf8'));
for (const group of Object.keys(exports).flatMap((path) => (path === '.' ? [] : path.slice(2)))) {
  const declared = (path: string) =>
    readFileSync(ROOT + path, 'utf8').match(/(?<=^export interface )\w+/gm) ?? [];
  const current = declared(`packages/kubernetes-api/${exports[`./${group}`].types}`);
  const shared = declared(`node_modules/kubernetes-types/${group}.d.ts`).filter((name) =>
    current.includes(name),
  );
  add(
    `kubernetes-types/${group}`,
    [
      `import type * as was from 'kubernetes-types/${group}.js';`,
      `import type * as is from '@muster/kubernetes-api/${group}';`,
      ...shared.map(
        (name) => `(a: was.${name}, b: is.${name}): [is.${name}, was.${name}] => [a, b]; // ${name}`,
      ),
    ].join('\n'),
  );
}

const programs = readdirSync(releasedPath('programs'), { recursive: true, encoding: 'utf8' }).filter((file) =>
  file.endsWith('.ts'),
);
for (const file of programs) checks.set(`programs/${file}`, releasedPath(`programs/${file}`));

// Exports that no release had. The check must report each of them.
add(
  'an invented release',
  checkModuleFor(
    '@muster/labels',
    `
  import { Child } from '@muster/labels';
  export declare function removedFunction(): void;
  export declare function isTerminating(name: string): boolean;
  export declare function replicaTypeOf(child: Child): string;
  export interface ReplicaCount { type: string; replicas: number; removedOption?: boolean }
  export interface Owner { name: string; uid: string }
  export declare function isLabelKey(key: string): boolean;`,
  ),
);

const problemsIn = compile(modules, [...checks.values()], ROOT);
console.log(
  JSON.stringify(Object.fromEntries([...checks].map(([title, path]) => [title, problemsIn(path)]))),
);
