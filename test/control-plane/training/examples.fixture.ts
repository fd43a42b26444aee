import { test } from '@jest/globals';
import { parse } from 'yaml';
import { hasCorpus, readCorpus } from '../corpus.fixture.ts';
import type { TrainingEnv } from './env.fixture.ts';
import type { Job } from './jobs.fixture.ts';
import { expectWholeRun } from './whole-run.fixture.ts';

export function testEveryExample(env: TrainingEnv): void {
  if (!hasCorpus) test.skip("runs Kubeflow's examples (../shared/corpus is absent)", () => undefined);
  for (const [name, text] of readCorpus('training')) {
    test.concurrent(`runs Kubeflow's example ${name}`, async () => {
      await expectWholeRun(await env.submit(parse(text) as Job));
    });
  }
}
