import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { validateJob } from '@muster/crd-schema';
import { compareCases } from '../compare/comparison.fixture.ts';
import { SeededRandom } from '../compare/random.fixture.ts';
import { RuleSet } from '../compare/rules.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import { TestEnv, type OperatorConfig, OPERATOR_CONFIGS } from './env.fixture.ts';
import type { Case, RuleContext, TrainingRule } from './case.fixture.ts';
import { examples, generateJob, kindOf, KINDS } from './jobs.fixture.ts';
import { chooseAction, VERBS } from './actions.fixture.ts';
import { perform } from './perform.fixture.ts';
import { RULES } from './rules/all.fixture.ts';
import { INJECTED_FLAGS, injectedCases, rareCases } from './scripted.fixture.ts';

const { TRAINING_OPERATOR_BINARY: binary, DIFFERENTIAL_SEED, DIFFERENTIAL_JOB: only } = process.env;
const DEFAULT_SEED = '1';
const seed = DIFFERENTIAL_SEED ?? DEFAULT_SEED;
const rules = new RuleSet<RuleContext, TrainingRule>(RULES);

function casesOf({ jobsPerKind, withExamples }: OperatorConfig, first: number): Case[] {
  const start = (name: string, make: (random: SeededRandom) => Job): Case => {
    const random = new SeededRandom(`${seed}/${name}`);
    return { manifest: make(random), random, actions: [{ verb: 'submit' }], ours: {}, theirs: {} };
  };
  const generated = KINDS.flatMap((kind) =>
    Array.from({ length: jobsPerKind }, (_, index) => {
      const name = `${kind.framework}-${first + index}`;
      return start(name, (random) => generateJob(random, kind, name));
    }),
  );
  const given = (withExamples ? examples : []).map((job, index) => {
    const name = `example-${first + index}`;
    return start(name, () => ({ ...job, metadata: { ...job.metadata, name } }));
  });
  return [...generated, ...given, ...(withExamples ? rareCases() : [])].filter(
    ({ manifest }) => !only || only.split(',').includes(manifest.metadata.name),
  );
}

const batches = OPERATOR_CONFIGS.map((config, at) => ({ config, cases: casesOf(config, 100 * (at + 1)) }));

test('every rule has its row in the docs', () => {
  expect(rules.undocumented(new URL('../../../docs/differences.md', import.meta.url))).toEqual([]);
});

test('there are jobs to compare, and the generated ones are valid', () => {
  const jobs = batches.flatMap(({ cases }) => cases.map(({ manifest }) => manifest));
  expect(jobs).not.toEqual([]);
  const generated = jobs.filter(({ metadata }) => !metadata.name.startsWith('example-'));
  expect(generated.flatMap((job) => validateJob(kindOf(job), job).errors)).toEqual([]);
});

if (!binary) process.stderr.write('Set TRAINING_OPERATOR_BINARY to compare with training-operator 1.9.\n');

(binary ? describe : describe.skip)('beside training-operator', () => {
  const env = new TestEnv(binary ?? '');
  const compared: string[] = [];
  beforeAll(() => env.open(), 300_000);
  afterAll(async () => {
    await env.close();
    const jobs = batches.flatMap(({ cases }) => cases).length;
    process.stderr.write(`${compared.length} states of ${jobs} jobs. Rules needed:\n${rules.summary()}\n`);
  });

  for (const { config, cases } of batches.filter((batch) => batch.cases.length > 0)) {
    test.concurrent(
      `treats ${cases.length} jobs the same ${config.title}`,
      async () => {
        const mismatches = await env.withOperators(config, (ours, theirs) =>
          compareCases(
            {
              ours,
              theirs,
              perform,
              chooseAction,
              rules,
              onCompared: ({ action }) => compared.push(action.verb),
            },
            cases,
          ),
        );
        const reports = mismatches.map(
          ({ name, report }) => `Replay with DIFFERENTIAL_SEED=${seed} DIFFERENTIAL_JOB=${name}\n${report}`,
        );
        if (reports.length > 0) throw new Error(`${reports.length} jobs differ.\n\n${reports.join('\n\n')}`);
      },
      3_600_000,
    );
  }

  (only && !only.split(',').includes('injected') ? test.skip : test.concurrent)(
    'finds differences that are injected in a pod and in the outcome of a job',
    async () => {
      const found = await env.withOperators(
        { title: 'injected', jobsPerKind: 0, args: [], injected: INJECTED_FLAGS },
        (ours, theirs) =>
          compareCases(
            { ours, theirs, perform, chooseAction, rules: new RuleSet(RULES), onCompared: () => undefined },
            injectedCases(),
          ),
      );
      expect(found).toEqual([
        {
          name: 'image-1',
          report: expect.stringContaining('Pod/image-1-worker-0 spec.initContainers[0].image'),
        },
        { name: 'outcome-1', report: expect.stringContaining('Job status.conditions.Failed') },
      ]);
    },
    3_600_000,
  );

  // Another seed may miss a rare case by chance.
  (only || seed !== DEFAULT_SEED ? test.skip : test)(
    'has performed every action and needed every rule',
    () => {
      expect(new Set(compared)).toEqual(new Set(VERBS));
      expect(rules.unused()).toEqual([]);
    },
  );
});
