import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { RuntimeObject } from '@muster/crd-schema';
import { parseAllDocuments } from 'yaml';
import { SeededRandom } from '../compare/random.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import { type Case, specOf } from './actions.fixture.ts';
import { jobOf } from './manifests.fixture.ts';

const corpus = fileURLToPath(new URL('../../../../shared/corpus/trainjob', import.meta.url));

const objects = (existsSync(corpus) ? readdirSync(corpus, { recursive: true, encoding: 'utf8' }) : [])
  .filter((path) => path.endsWith('.yaml') && !path.startsWith('crds'))
  .sort()
  .flatMap((path) => parseAllDocuments(readFileSync(join(corpus, path), 'utf8')))
  .flatMap((document) => (document.toJS() as RuntimeObject | null) ?? []);

/** Trainer's examples, and a job for each of its runtimes, if they lie beside the checkout. */
export function corpusCases(): Case[] {
  const runtimes = objects.filter(({ kind }) => kind?.endsWith('TrainingRuntime'));
  const examples = objects
    .filter(({ kind }) => kind === 'TrainJob')
    // Two of them have the same name.
    .map((job, index) => ({ ...job, metadata: { ...job.metadata, name: `example-${index}` } }));
  const ofRuntimes = runtimes.map((runtime, index) => {
    const isTorchtune = runtime.metadata?.name?.startsWith('torchtune');
    const trainer = isTorchtune ? { command: ['tune', 'run'] } : { numNodes: 3 };
    return jobOf(`runtime-${index}`, runtime, { trainer });
  });
  return ([...examples, ...ofRuntimes] as Job[]).map((manifest) => ({
    manifest,
    runtime: runtimes.find(({ metadata }) => metadata?.name === specOf(manifest).runtimeRef.name),
    random: new SeededRandom(manifest.metadata.name),
    actions: [{ verb: 'submit' }],
    ours: {},
    theirs: {},
  }));
}
