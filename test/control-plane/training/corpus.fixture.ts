import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { test } from '@jest/globals';
import { parse } from 'yaml';
import type { Job } from './jobs.fixture.ts';
import type { Stage } from './stage.fixture.ts';
import { expectWholeRun } from './whole-run.fixture.ts';

// Kubeflow's own manifests and CRDs. They lie beside the checkout, and a plain clone does not have them.
const corpus = fileURLToPath(new URL('../../../../shared/corpus/', import.meta.url));

export const hasCorpus = existsSync(corpus);

const files = (folder: string) => (hasCorpus ? readdirSync(corpus + folder) : []);

export const upstreamCrdFiles = files('crds')
  .filter((name) => name.startsWith('kubeflow.org_'))
  .map((name) => `${corpus}crds/${name}`);

export function testEveryExample(stage: Stage): void {
  if (!hasCorpus) test.skip("runs Kubeflow's examples (../shared/corpus is absent)", () => undefined);
  for (const name of files('training')) {
    test.concurrent(`runs Kubeflow's example ${name}`, async () => {
      const manifest = parse(readFileSync(`${corpus}training/${name}`, 'utf8')) as Job;
      await expectWholeRun(await stage.submit(manifest));
    });
  }
}
