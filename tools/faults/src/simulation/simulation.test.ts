import { expect, jest, test } from '@jest/globals';
import { TrainingAnnotation } from '@muster/crd-schema';
import { useBundled } from '../bundled.fixture.ts';
import { CONDITION_KINDS } from '../conditions/all.ts';
import { ETCD_RESTORE } from '../conditions/etcd-restore.ts';
import { FAULTS } from '../env/faults.ts';
import { CONFIG_MAP_CHANGES } from '../shuffle/config-map-changes.ts';
import { JOB_KINDS } from '../training/jobs.ts';
import { JOB_ANNOTATIONS } from '../training/random-job.ts';

jest.setTimeout(600_000);
const simulate = useBundled(new URL('main.ts', import.meta.url));

const everyFault = [...Object.keys(FAULTS), ...CONDITION_KINDS, ETCD_RESTORE].map(
  (fault) => `fault: ${fault}`,
);
const everyJob = [...JOB_KINDS.map(({ kind }) => kind.kind), ...JOB_ANNOTATIONS].map(
  (each) => `submitted: ${each}`,
);
const outcomes = [
  'jobs failed',
  'jobs succeeded',
  'retries counted',
  'whole-job restarts',
  'gangs placed',
  'errors found in logs',
  'identical failures',
  'restarts in place: ended',
  'pods replaced at the barrier',
];

const trainJobCases = [
  'submitted: a dataset initializer',
  'submitted: replicas above 1',
  'submitted: whole-job restarts',
  'jobs ended: FailedJobs',
  'jobs patched while suspended',
  'pods created once a dependency was Complete',
  'runtimes edited under a job',
];

const MAX_BATCHES = 10;

// What a seed covers changes with the code, so batches of seeds run until all is covered. That is usually one.
test.each([
  ['training', 40, [...everyFault, ...everyJob, ...outcomes, 'long waits named in the status']],
  ['trainjob', 8, trainJobCases],
  [
    'shuffle',
    15,
    ['fault: lost reply', 'fault: delayed watch', 'servers drained of data', ...CONFIG_MAP_CHANGES],
  ],
])('the %s controller breaks no rule in seeds that cover its main cases', (name, seeds, cases) => {
  let uncovered = cases;
  for (let batch = 0; batch < MAX_BATCHES && uncovered.length > 0; batch++) {
    const { status, output } = simulate(`--only ${name} --from ${1 + batch * seeds} --seeds ${seeds}`);
    expect({ status, output }).toEqual({
      status: 0,
      output: expect.stringContaining(`${seeds} of ${seeds} seeds passed`),
    });
    uncovered = uncovered.filter((each) => !output.includes(`  ${each}\n`));
  }
  expect(uncovered).toEqual([]);
});

// The search starts at a seed that is known to fail. If the code has changed what that seed does, it only takes longer.
test.each([
  ['recorded-expiry', '--only shuffle --from 315', /no shuffle server is deleted undrained/],
  [
    'uid-precondition',
    '--only training --from 453',
    /deletes only its own objects|a deletion is recorded first/,
  ],
  ['expectations-gate', '--only training --from 1', /no child is created twice/],
  ['record-before-delete', '--only training --from 1', /a deletion is recorded first/],
  ['back-off', '--only training --from 13 --condition undoing-webhook', /writes are bounded/],
  ['named-waits', '--only training --from 5 --condition refusing-webhook', /a wait is named/],
])('without the %s a seed fails, and the command that it prints replays that', (safeguard, search, rule) => {
  expectFailureThatReplays(simulate(`${search} --seeds 1000 --without ${safeguard}`), rule);
});

test.each([
  ['dependencies', 1, 'no pod comes before its dependencies'],
  ['snapshot', 6, 'pods come from the snapshot'],
  ['kept-initializers', 64, 'a finished initializer never reruns'],
  ['failed-pod-counts', 8, 'each failure counts once'],
  ['active-until-stopped', 4, 'a job is active until its pods have stopped'],
])('without the %s a TrainJob breaks the rule about that', (safeguard, from, rule) => {
  const search = (from: number) =>
    simulate(`--only trainjob --from ${from} --seeds 1000 --without ${safeguard}`);
  // In some seeds the pod of a forgotten initializer is deleted first, which breaks another rule.
  let found = search(from);
  for (let seed; (seed = /seed (\d+), breaks "a deletion is recorded first"/.exec(found.output)?.[1]);)
    found = search(Number(seed) + 1);
  expect(found).toEqual({ status: 1, output: expect.stringContaining(`breaks "${rule}"`) });
});

test('without the barrier, a process starts while one of an earlier attempt lives', () => {
  const search = (from: number) =>
    simulate(
      `--only training --from ${from} --seeds 1000 --annotation muster/restart-strategy --without barrier`,
    );
  // In some seeds a rank of the old attempt first crashes too late, and that is counted as another incident.
  let found = search(7);
  for (let seed; (seed = /seed (\d+), breaks "each failure counts once"/.exec(found.output)?.[1]);)
    found = search(Number(seed) + 1);
  expectFailureThatReplays(found, /two attempts never overlap.*started while/);
});

function expectFailureThatReplays(found: ReturnType<typeof simulate>, rule: RegExp): void {
  const [verdict, command] = found.output.split('\n');
  expect([found.status, verdict]).toEqual([1, expect.stringMatching(rule)]);
  const replay = command.replace('  npm run simulate -- ', '');
  expect(simulate(replay).output).toContain(`\n${verdict}\n`);
  expect(simulate(replay.replace(/ --without.*/, '')).status).toBe(0);
}

test('a seed gives the same trace each time', () => {
  const trace = () => simulate('--seed 3').output.replace(/\d+ ms of CPU/g, '');
  const first = trace();
  expect(first).toMatch(/FAULT[^]*training: 1 of 1[^]*trainjob: 1 of 1[^]*FAULT[^]*shuffle: 1 of 1/);
  expect(trace()).toBe(first);
});

test('a count that is not a number is refused, with the range', () => {
  expect(simulate('--seeds many')).toEqual({
    status: 2,
    output: expect.stringMatching(/--seeds.*from 1 to/),
  });
});

test('every annotation that a job may have is given to some job', () => {
  // A workload requests restarts while the job runs.
  const given = [...JOB_ANNOTATIONS, TrainingAnnotation.restartRequested];
  expect(given.sort()).toEqual(Object.values(TrainingAnnotation).sort());
});
