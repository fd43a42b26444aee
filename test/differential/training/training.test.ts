import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { validateJob } from '@muster/crd-schema';
import { Dice } from '../compare/dice.fixture.ts';
import { Rulebook } from '../compare/rulebook.fixture.ts';
import { Arena, type Setting, SETTINGS } from './arena.fixture.ts';
import type { Case, Situation, TrainingRule } from './case.fixture.ts';
import { examples, generateJob, type Job, kindOf, KINDS } from './jobs.fixture.ts';
import { play } from './match.fixture.ts';
import { VERBS } from './moves.fixture.ts';
import { RULES } from './rules/all.fixture.ts';
import { PLANTED_FLAGS, plantedCases, rareCases } from './scripted.fixture.ts';

const { TRAINING_OPERATOR_BINARY: binary, DIFFERENTIAL_SEED, DIFFERENTIAL_JOB: only } = process.env;
const DEFAULT_SEED = '1';
const seed = DIFFERENTIAL_SEED ?? DEFAULT_SEED;
const rules = new Rulebook<Situation, TrainingRule>(RULES);

function casesOf({ jobsPerKind, withExamples }: Setting, first: number): Case[] {
  const start = (name: string, make: (dice: Dice) => Job): Case => {
    const dice = new Dice(`${seed}/${name}`);
    return { manifest: make(dice), dice, moves: [{ verb: 'submit' }], ours: {}, theirs: {} };
  };
  const generated = KINDS.flatMap((kind) =>
    Array.from({ length: jobsPerKind }, (_, index) => {
      const name = `${kind.framework}-${first + index}`;
      return start(name, (dice) => generateJob(dice, kind, name));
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

const waves = SETTINGS.map((setting, at) => ({ setting, cases: casesOf(setting, 100 * (at + 1)) }));

test('every rule has its row in the docs', () => {
  expect(rules.undocumented(new URL('../../../docs/differences.md', import.meta.url))).toEqual([]);
});

test('there are jobs to compare, and the generated ones are valid', () => {
  const jobs = waves.flatMap(({ cases }) => cases.map(({ manifest }) => manifest));
  expect(jobs).not.toEqual([]);
  const generated = jobs.filter(({ metadata }) => !metadata.name.startsWith('example-'));
  expect(generated.flatMap((job) => validateJob(kindOf(job), job).errors)).toEqual([]);
});

if (!binary) process.stderr.write('Set TRAINING_OPERATOR_BINARY to compare with training-operator 1.9.\n');

(binary ? describe : describe.skip)('beside training-operator', () => {
  const arena = new Arena(binary ?? '');
  const compared: string[] = [];
  beforeAll(() => arena.open(), 300_000);
  afterAll(async () => {
    await arena.close();
    const jobs = waves.flatMap(({ cases }) => cases).length;
    process.stderr.write(`${compared.length} states of ${jobs} jobs. Rules needed:\n${rules.summary()}\n`);
  });

  for (const { setting, cases } of waves.filter((wave) => wave.cases.length > 0)) {
    test.concurrent(
      `makes the same of ${cases.length} jobs ${setting.title}`,
      async () => {
        const mismatches = await arena.with(setting, (ours, theirs) =>
          play({ ours, theirs, rules, onCompared: ({ move }) => compared.push(move.verb) }, cases),
        );
        const reports = mismatches.map(
          ({ name, report }) => `Replay with DIFFERENTIAL_SEED=${seed} DIFFERENTIAL_JOB=${name}\n${report}`,
        );
        if (reports.length > 0) throw new Error(`${reports.length} jobs differ.\n\n${reports.join('\n\n')}`);
      },
      3_600_000,
    );
  }

  (only && !only.split(',').includes('planted') ? test.skip : test.concurrent)(
    'finds differences that are planted in a pod and in the course of a job',
    async () => {
      const found = await arena.with(
        { title: 'planted', jobsPerKind: 0, args: [], planted: PLANTED_FLAGS },
        (ours, theirs) =>
          play({ ours, theirs, rules: new Rulebook(RULES), onCompared: () => undefined }, plantedCases()),
      );
      expect(found).toEqual([
        {
          name: 'image-1',
          report: expect.stringContaining('Pod/image-1-worker-0 spec.initContainers[0].image'),
        },
        { name: 'course-1', report: expect.stringContaining('Job status.conditions.Failed') },
      ]);
    },
    3_600_000,
  );

  // Another seed may miss a rare case by chance.
  (only || seed !== DEFAULT_SEED ? test.skip : test)('has made every move and needed every rule', () => {
    expect(new Set(compared)).toEqual(new Set(VERBS));
    expect(rules.unused()).toEqual([]);
  });
});
