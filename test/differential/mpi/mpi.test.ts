import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { validateJob } from '@muster/crd-schema';
import { compareCases } from '../compare/comparison.fixture.ts';
import { PluginPodGroups, VolcanoPodGroups } from '../compare/pod-groups.fixture.ts';
import { SeededRandom } from '../compare/random.fixture.ts';
import { RuleSet } from '../compare/rules.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import { type Case, chooseAction, type MpiRule, type RuleContext, VERBS } from './actions.fixture.ts';
import { type OperatorConfig, TestEnv } from './env.fixture.ts';
import { examples, generateJob, KIND } from './jobs.fixture.ts';
import { perform } from './perform.fixture.ts';
import { RULES } from './rules/all.fixture.ts';
import { exampleCases, INJECTED_FLAGS, injectedCases, rareCases } from './scripted.fixture.ts';

const { MPI_OPERATOR_BINARY: binary, MPI_OPERATOR_SOURCE, DIFFERENTIAL_SEED, DIFFERENTIAL_JOB } = process.env;
const DEFAULT_SEED = '1';
const seed = DIFFERENTIAL_SEED ?? DEFAULT_SEED;
const isChosen = (name: string) => DIFFERENTIAL_JOB?.split(',').includes(name) ?? true;
const rules = new RuleSet<RuleContext, MpiRule>(RULES);

function generated(prefix: string, length: number): Case[] {
  return Array.from({ length }, (_, index) => {
    const name = `${prefix}-${index}`;
    const random = new SeededRandom(`${seed}/${name}`);
    return {
      manifest: generateJob(random, name),
      random,
      actions: [{ verb: 'submit' }],
      ours: {},
      theirs: {},
    };
  });
}

const allBatches: (OperatorConfig & { title: string; cases: Case[] })[] = [
  {
    title: 'with default flags',
    args: [],
    cases: [...generated('mpi', 120), ...exampleCases(examples), ...rareCases()],
  },
  {
    title: 'under Volcano',
    args: ['--gang-scheduling=volcano'],
    podGroups: VolcanoPodGroups,
    cases: generated('volcano', 40),
  },
  {
    title: 'under scheduler-plugins, with a cluster domain',
    args: ['--gang-scheduling=coscheduler', '--cluster-domain=cluster.example'],
    podGroups: PluginPodGroups,
    cases: generated('plugins', 40),
  },
];
const batches = allBatches
  .map((batch) => ({
    ...batch,
    cases: batch.cases.filter(({ manifest }) => isChosen(manifest.metadata.name)),
  }))
  .filter(({ cases }) => cases.length > 0);
const jobs: Job[] = batches.flatMap(({ cases }) => cases.map(({ manifest }) => manifest));

test('every rule has its row in the docs', () => {
  expect(rules.undocumented(new URL('../../../docs/differences.md', import.meta.url))).toEqual([]);
});

test('the generated jobs are valid', () => {
  const own = jobs.filter(({ metadata }) => !metadata.name.startsWith('example-'));
  expect(own.flatMap((job) => validateJob(KIND, job).errors)).toEqual([]);
});

if (!binary) process.stderr.write('Set MPI_OPERATOR_BINARY to compare with mpi-operator 0.8.\n');

(binary ? describe : describe.skip)('beside mpi-operator', () => {
  const env = new TestEnv(binary ?? '', MPI_OPERATOR_SOURCE);
  const compared: string[] = [];
  beforeAll(() => env.open(), 300_000);
  afterAll(async () => {
    await env.close();
    process.stderr.write(
      `${compared.length} states of ${jobs.length} jobs. Rules needed:\n${rules.summary()}\n`,
    );
  });

  for (const { title, cases, ...config } of batches) {
    test.concurrent(
      `treats ${cases.length} jobs the same ${title}`,
      async () => {
        const onCompared = ({ action }: RuleContext) => compared.push(action.verb);
        const mismatches = await env.withOperators(config, (ours, theirs) =>
          compareCases({ ours, theirs, perform, chooseAction, rules, onCompared }, cases),
        );
        const reports = mismatches.map(
          ({ name, report }) => `Replay with DIFFERENTIAL_SEED=${seed} DIFFERENTIAL_JOB=${name}\n${report}`,
        );
        if (reports.length > 0) throw new Error(`${reports.length} jobs differ.\n\n${reports.join('\n\n')}`);
      },
      3_600_000,
    );
  }

  (isChosen('injected') ? test.concurrent : test.skip)(
    'finds a difference that is injected in the outcome of a job',
    async () => {
      const found = await env.withOperators({ args: [], injected: INJECTED_FLAGS }, (ours, theirs) =>
        compareCases(
          { ours, theirs, perform, chooseAction, rules: new RuleSet(RULES), onCompared: () => undefined },
          injectedCases(),
        ),
      );
      expect(found).toEqual([
        { name: 'outcome-1', report: expect.stringContaining('Job status.conditions.Failed') },
      ]);
    },
    3_600_000,
  );

  // Another seed may miss a rare case by chance.
  (DIFFERENTIAL_JOB || seed !== DEFAULT_SEED ? test.skip : test)(
    'has performed every action and needed every rule',
    () => {
      expect(new Set(compared)).toEqual(new Set(VERBS));
      expect(rules.unused()).toEqual([]);
    },
  );
});
