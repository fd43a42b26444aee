// `npm run freeze -w test/compatibility -- CHECKOUT [PART...]` rewrites `released/` from a built checkout of the released commit.
import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { commandsOf } from '../commands.fixture.ts';
import { sampleFlags } from '../flags.fixture.ts';
import { metricsOf } from '../metrics.fixture.ts';
import { readReleased, releasedPath } from '../released.fixture.ts';
import { declarationsOf } from './declarations.ts';
import { sampleRecords } from './records.ts';
import { stagedRecords } from './staged-records.ts';

const [folder, ...chosen] = process.argv.slice(2);
if (!folder) throw new Error('Give the folder of a checkout of the release, after `npm run build` in it.');
const checkout = resolve(process.env['INIT_CWD'] ?? '', folder);

const load = (path: string) => import(pathToFileURL(join(checkout, path)).href);
const library = (name: string) => load(`packages/${name}/src/index.ts`);

function write(path: string, text: string): void {
  mkdirSync(dirname(releasedPath(path)), { recursive: true });
  writeFileSync(releasedPath(path), text);
  console.log(`Wrote released/${path}`);
}

/** Writes a JSON list with one item on each line. */
const writeList = (path: string, items: readonly unknown[]): void =>
  write(path, `[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n]\n`);

const runtime = await library('controller-runtime');
const training = await library('training-job-controller');
const shuffle = await library('rss-controller');
const webhook = await library('admission-webhook');

const copy = (from: string, to: string): void => cpSync(join(checkout, from), releasedPath(to));

const PARTS: Record<string, () => void | Promise<void>> = {
  async records() {
    const simulated = await sampleRecords(load);
    const controllers = [
      ...training.trainingJobControllers(training.frameworks),
      shuffle.shuffleController(),
    ];
    writeList('records.generated.json', [...simulated, ...stagedRecords(simulated, controllers)]);
  },
  metrics: async () =>
    writeList(
      'metrics.generated.json',
      await metricsOf({ runtime, training, shuffle, webhook }, readReleased('records')),
    ),
  commands: async () =>
    writeList('commands.generated.json', await commandsOf((await library('command-line')).run)),
  flags: () =>
    writeList('flags.generated.json', [
      ...sampleFlags('training-operator', training.trainingFlags, runtime.parseFlags),
      ...sampleFlags('rss-operator', shuffle.shuffleFlags, runtime.parseFlags),
      ...sampleFlags('webhook-server', webhook.webhookFlags, runtime.parseFlags),
    ]),
  api() {
    for (const [name, text] of declarationsOf(checkout, readdirSync(join(checkout, 'packages'))))
      write(`api/${name}.generated.txt`, text);
  },
  chart() {
    copy('tools/chart/values.yaml', 'chart-values.generated.yaml');
    copy('tools/chart/values.schema.json', 'chart-schema.generated.json');
  },
  programs() {
    for (const file of ['run-job', 'sweep/main', 'sweep/sweep', 'dask/main', 'dask/dask'])
      copy(`docs/examples/${file}.ts`, `programs/${file}.ts`);
  },
};

for (const name of chosen.length > 0 ? chosen : Object.keys(PARTS)) {
  const part = PARTS[name];
  if (!part) throw new Error(`There is no part "${name}". Choose from: ${Object.keys(PARTS).join(', ')}.`);
  await part();
}
