import { expect, it } from '@jest/globals';
import { parse } from 'yaml';
import {
  allKinds,
  crdFor,
  formatSnapshot,
  matchesPattern,
  parseSnapshot,
  podCounts,
  runtimeKindOf,
  trainerKinds,
} from '../index.ts';
import { jobOf, mpiRuntime, replicated, runtimeOf, trainer } from './trainjobs.fixture.ts';

it.each(trainerKinds)(
  'keeps the CRD of $kind out of the default set, and small enough for kubectl apply',
  (kind) => {
    expect(allKinds).not.toContain(kind);
    expect(JSON.stringify(crdFor(kind)).length).toBeLessThan(256 * 1024);
  },
);

it.each([
  [{}, 'ClusterTrainingRuntime'],
  [{ kind: 'TrainingRuntime' }, 'TrainingRuntime'],
  [{ kind: 'TrainJob' }, undefined],
  [{ apiGroup: 'example.com' }, undefined],
])('takes the runtimeRef %j to name the kind %s', (ref, kind) =>
  expect(runtimeKindOf(jobOf({ runtimeRef: { name: 'a', ...ref } }))?.kind).toBe(kind),
);

const wide = { job: { parallelism: 3 } };
it.each([
  [
    "the job's numNodes",
    4,
    runtimeOf({ jobs: [replicated('a', { replicas: 2, ...wide }), trainer(wide)] }),
    ['2x3', '1x4'],
  ],
  [
    "the runtime's numNodes",
    undefined,
    runtimeOf({ mlPolicy: { numNodes: 2 }, jobs: [trainer(wide)] }),
    ['1x2'],
  ],
  ['1 under an mlPolicy', undefined, runtimeOf({ jobs: [trainer(wide)] }), ['1x1']],
  [
    'parallelism without an mlPolicy',
    undefined,
    runtimeOf({ mlPolicy: undefined, jobs: [trainer(wide)] }),
    ['1x3'],
  ],
  ['MPI nodes beside the launcher', 3, mpiRuntime(), ['1x3', '1x1']],
  ['an MPI launcher as a node', 3, mpiRuntime({ runLauncherAsNode: true }), ['1x2', '1x1']],
  [
    'at least one MPI node, and as many launchers as the runtime says',
    1,
    mpiRuntime({ runLauncherAsNode: true }, 2),
    ['1x1', '1x2'],
  ],
])('counts %s', (_, numNodes, runtime, counts) =>
  expect(
    podCounts(jobOf({ trainer: { numNodes } }), runtime).map((each) => `${each.jobs}x${each.podsPerJob}`),
  ).toEqual(counts),
);

it('writes a snapshot that reads back the same, also as YAML 1.1', () => {
  const env = ['on', 'y', '010', '0o10', '1_000', '1e3', '12:30', '2026-01-01', '~', ''].map((value) => ({
    name: 'A',
    value,
  }));
  const runtime = runtimeOf({
    jobs: [trainer({ container: { env } }), replicated('b', { container: { env } })],
  });
  const text = formatSnapshot({
    ...runtime,
    metadata: { ...runtime.metadata, managedFields: [{ manager: 'a' }] },
  });
  expect(parseSnapshot(text)).toEqual({ runtime });
  expect(parse(text, { version: '1.1' })).toEqual(runtime);
});

it.each([
  undefined,
  '',
  'a: [',
  '- a',
  'spec: {}',
  'metadata: &a {b: *a}',
  `metadata: ${'{a: '.repeat(99)}1${'}'.repeat(99)}`,
])('says what is wrong with a damaged snapshot (%#)', (text) =>
  expect(parseSnapshot(text)).toEqual({ problem: expect.stringContaining('"runtime"') }),
);

it("matches patterns in Go's syntax anywhere in a text, and does not backtrack", () => {
  expect(matchesPattern('(?i)EXIT code [[:digit:]]+', 'failed with exit code 3 matching')).toBe(true);
  expect(matchesPattern('^exit', 'failed with exit code 3')).toBe(false);
  expect(matchesPattern('(', '(')).toBe(false);
  // A backtracking engine would never finish this one.
  expect(matchesPattern('^(a+)+$', `${'a'.repeat(200)}!`)).toBe(false);
});
