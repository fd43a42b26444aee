import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test } from '@jest/globals';
import { validateRuntime, validateTrainJob } from '@muster/crd-schema';
import type { CaseContext, CaseRule } from '../compare/case.fixture.ts';
import { compareCases } from '../compare/comparison.fixture.ts';
import { RuleSet } from '../compare/rules.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import { type Action, type Case, chooseAction, outcomeOf } from './actions.fixture.ts';
import { corpusCases } from './corpus.fixture.ts';
import { withSides } from './env.fixture.ts';
import { generateCase } from './generate.fixture.ts';
import { INJECTED_FLAGS, injectedCases, lifeCycles } from './life-cycles.fixture.ts';
import { perform, submitRuntime } from './perform.fixture.ts';
import { refusals } from './refusals.fixture.ts';
import { RULES } from './rules/all.fixture.ts';
import type { TrainJobSide } from './views.fixture.ts';

const { TRAINER_BINARY, TRAINER_SOURCE, JOBSET_BINARY, JOBSET_SOURCE, DIFFERENTIAL_SEED, DIFFERENTIAL_JOB } =
  process.env;
const upstream =
  TRAINER_BINARY && TRAINER_SOURCE && JOBSET_BINARY && JOBSET_SOURCE
    ? {
        binary: TRAINER_BINARY,
        source: TRAINER_SOURCE,
        jobSet: { binary: JOBSET_BINARY, source: JOBSET_SOURCE },
      }
    : undefined;
const DEFAULT_SEED = '1';
const seed = DIFFERENTIAL_SEED ?? DEFAULT_SEED;
const isChosen = ({ manifest }: Case) =>
  DIFFERENTIAL_JOB?.split(',').includes(manifest.metadata.name) ?? true;

const generated = (prefix: string) =>
  Array.from({ length: 100 }, (_, index) => generateCase(seed, `${prefix}-${index}`));

const batches = [
  { title: "with scripted life cycles, on Trainer's CRDs", crds: 'upstream' as const, cases: lifeCycles() },
  {
    title: 'from the corpus or with bad input, on our CRDs',
    crds: 'ours' as const,
    cases: [...corpusCases(), ...refusals()],
  },
  { title: "that are generated, on Trainer's CRDs", crds: 'upstream' as const, cases: generated('first') },
  { title: 'that are generated, on our CRDs', crds: 'ours' as const, cases: generated('second') },
]
  .map((batch) => ({ ...batch, cases: batch.cases.filter(isChosen) }))
  .filter(({ cases }) => cases.length > 0);

const allCases = batches.flatMap(({ cases }) => cases);
const injected = injectedCases();
const runtimes = new Map(
  [...allCases, ...injected].map(({ manifest, runtime }) => [manifest.metadata.name, runtime]),
);
const runtimeOf = ({ metadata }: Job) => runtimes.get(metadata.name) ?? {};
const rules = new RuleSet<CaseContext<Action>, CaseRule<Action>>(
  RULES.map((rule) => ({
    ...rule,
    explains: (difference, context) =>
      rule.explains(difference, { ...context, runtime: runtimeOf(context.job) }),
  })),
);

test('every rule has its row in the docs', () => {
  expect(rules.undocumented(new URL('../../../docs/trainjob.md', import.meta.url))).toEqual([]);
});

test('the generated jobs and their runtimes are valid', () => {
  const errors = [...generated('first'), ...generated('second')].flatMap(({ manifest, runtime }) => [
    ...validateRuntime(runtime).errors,
    ...validateTrainJob(manifest, { runtime }).errors,
  ]);
  expect(errors).toEqual([]);
});

let states = 0;

/** Resolves to a report for each case that differs, or that did not end as its script says. */
async function compare(ours: TrainJobSide, theirs: TrainJobSide, cases: readonly Case[]): Promise<string[]> {
  const outcomes = new Map<string, string>();
  await Promise.all(
    [ours, theirs].flatMap((side) =>
      cases.map(({ manifest, runtime }) => runtime && submitRuntime(side, manifest, runtime)),
    ),
  );
  // Both webhooks may read runtimes from a cache.
  await sleep(3000);
  const mismatches = await compareCases(
    {
      ours,
      theirs,
      rules,
      chooseAction,
      perform: (side, job, _, action) => perform(side as TrainJobSide, job, runtimeOf(job), action),
      onCompared(context) {
        states += 1;
        outcomes.set(context.job.metadata.name, outcomeOf(context.theirs));
      },
    },
    cases,
  );
  return cases.flatMap(({ manifest, runtime, outcome }) => {
    const { name } = manifest.metadata;
    const missed = outcome && outcomes.get(name) !== outcome;
    const report =
      mismatches.find((each) => each.name === name)?.report ??
      (missed && `Under Trainer it ended with "${outcomes.get(name)}", and not "${outcome}".`);
    if (!report) return [];
    const refused = [ours, theirs].flatMap((side) => side.refusals.get(name)?.message ?? []);
    const replay = `Replay with DIFFERENTIAL_SEED=${seed} DIFFERENTIAL_JOB=${name}`;
    return [replay, report, `runtime: ${JSON.stringify(runtime)}`, ...refused].join('\n');
  });
}

if (!upstream)
  process.stderr.write(
    'Set TRAINER_BINARY, TRAINER_SOURCE, JOBSET_BINARY and JOBSET_SOURCE to compare with Trainer 2.3.\n',
  );

(upstream ? describe : describe.skip)('beside Trainer, JobSet and the Job controller', () => {
  afterAll(() => {
    process.stderr.write(`${states} states of ${allCases.length} jobs. Rules needed:\n${rules.summary()}\n`);
  });

  for (const { title, crds, cases } of batches) {
    test(`treats the same ${cases.length} jobs ${title}`, async () => {
      const reports = upstream
        ? await withSides(upstream, { crds }, (ours, theirs) => compare(ours, theirs, cases))
        : [];
      if (reports.length > 0) throw new Error(`${reports.length} jobs differ.\n\n${reports.join('\n\n')}`);
    }, 3_600_000);
  }

  (injected.some(isChosen) ? test : test.skip)(
    'finds a difference that is injected in the outcome of a job',
    async () => {
      const config = { crds: 'ours', injected: INJECTED_FLAGS } as const;
      const reports =
        upstream && (await withSides(upstream, config, (ours, theirs) => compare(ours, theirs, injected)));
      expect(reports).toEqual([expect.stringContaining('Job status.conditions.Failed')]);
    },
    3_600_000,
  );

  // Another seed may miss a rare case by chance.
  (DIFFERENTIAL_JOB || seed !== DEFAULT_SEED ? test.skip : test)('has needed every rule', () => {
    expect(rules.unused()).toEqual([]);
  });
});
