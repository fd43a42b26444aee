// `test.js` is `npm test`: it builds each thing once and runs every test level, several at a time.
// `test.js LEVEL [JEST ARGUMENTS...]` runs one level, after the builds that it needs.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { apps, projects, ROOT } from './projects.js';
import { runStages } from './stages.js';

const cores = availableParallelism();
const script = (name) => join(ROOT, 'tools/workspace', name);
const jest = (folder, ...args) => ({ cwd: join(ROOT, folder), command: [script('jest.js'), ...args] });

const BUNDLE = 'bundle the apps';
const COMPILE = 'compile the libraries';

// All pure tests share one jest. One for each project would start jest, and transform the shared packages, each time.
const pureProjects = projects.filter(
  ({ manifest }) => manifest.scripts?.test && !manifest.nx?.tags?.includes('layer:test'),
);
const pure = jest(
  '.',
  ...pureProjects.map(({ folder }) => `--roots=<rootDir>/${folder}`),
  `--maxWorkers=${cores}`,
  // Node never frees an ES module, so a worker grows with every file until jest replaces it.
  '--workerIdleMemoryLimit=1GB',
);

/**
 * The cluster levels come first: they take longest, and the others fill the time that they spend waiting. The pure
 * level comes last, because it alone can keep every core busy to the end.
 */
const STAGES = [
  {
    name: BUNDLE,
    cwd: ROOT,
    command: [process.execPath, script('bundle.js'), ...apps.map(({ folder }) => folder)],
  },
  { name: 'node', needs: [BUNDLE], ...jest('test/node') },
  { name: 'control-plane', needs: [BUNDLE], ...jest('test/control-plane') },
  { name: COMPILE, cwd: ROOT, command: [process.execPath, script('build-libraries.js')] },
  { name: 'packed', needs: [BUNDLE, COMPILE], ...jest('test/packages') },
  { name: 'compatibility', needs: [BUNDLE, COMPILE], ...jest('test/compatibility') },
  { name: 'wrapper', ...jest('apps/restart-wrapper') },
  { name: 'pure', ...pure },
];

/** These run only when they are named. */
const EXTRA_LEVELS = [{ name: 'ui', needs: [BUNDLE], ...jest('test/ui') }];

function stagesOf(level, jestArguments) {
  const levels = [...STAGES, ...EXTRA_LEVELS].filter(({ name }) => name !== BUNDLE && name !== COMPILE);
  const stage = levels.find(({ name }) => name === level);
  if (!stage) {
    console.error(
      `There is no test level "${level}". Choose one of: ${levels.map(({ name }) => name).join(', ')}.`,
    );
    process.exit(2);
  }
  return [
    ...STAGES.filter(({ name }) => stage.needs?.includes(name)),
    { ...stage, command: [...stage.command, ...jestArguments] },
  ];
}

const interrupt = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(name, () => interrupt.abort());

const [level, ...jestArguments] = process.argv.slice(2);
const passed = await runStages(level === undefined ? STAGES : stagesOf(level, jestArguments), {
  // Every level has several workers, so one level for each core keeps them all busy. More would only slow each test.
  limit: cores,
  live: level !== undefined,
  signal: interrupt.signal,
});
process.exitCode = passed ? 0 : 1;
