import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import type { SwitchReport } from '@muster/takeover';
import { TestEnv, USER } from './env.ts';
import { findUpstreams, HOW_TO_ENABLE } from './upstream.ts';
import { COORDINATORS, EVERY_KIND, jobOf, shuffleService } from './workloads.ts';

jest.setTimeout(600_000);

const upstreams = findUpstreams();
if (upstreams.length === 0)
  process.stderr.write(`\n*** SKIPPED, NO GO OPERATOR WAS RUN: ${HOW_TO_ENABLE}\n\n`);

const JOBS = EVERY_KIND.map((kind) => `${kind}/${kind.toLowerCase()}`);
const SERVER = 'rss-shuffle-server-rss-0';
/** How long a new coordinator is given to hear from the servers. */
const COORDINATOR_GAP_MS = 45_000;

// Each test continues from the state that the previous one left.
(upstreams.length > 0 ? describe : describe.skip)('under the real Go operators', () => {
  let env: TestEnv;
  let dryRun: SwitchReport;
  let configurations: unknown;
  /** Every training pod and shuffle server that has run so far. */
  const uids: Record<string, string> = {};

  const has = (group: string) => upstreams.some((each) => each.group === group);
  const [ifTraining, ifShuffle] = [has('training') ? test : test.skip, has('shuffle') ? test : test.skip];
  const isCoordinator = (name: string) => name.startsWith('rss-coordinator');

  async function recordRunningPods(count: number): Promise<void> {
    await env.eventually(`${count} new pods to run`, async () => {
      const pods = (await env.pods()).filter(({ metadata: { name } }) => !isCoordinator(name) && !uids[name]);
      expect(pods.map(({ status }) => status?.phase)).toEqual(Array(count).fill('Running'));
      for (const { metadata } of pods) uids[metadata.name] = metadata.uid;
    });
  }

  async function expectNoRestart(): Promise<void> {
    const pods = (await env.pods()).filter(({ metadata }) => !isCoordinator(metadata.name));
    expect(Object.fromEntries(pods.map(({ metadata }) => [metadata.name, metadata.uid]))).toEqual(uids);
    expect(pods.filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);
    expect(
      pods.flatMap(({ status }) => status?.containerStatuses ?? []).filter((c) => c.restartCount),
    ).toEqual([]);
  }

  /** A Deployment's revision counts its rollouts. */
  async function expectCoordinatorRestarts(count: number): Promise<void> {
    if (!has('shuffle')) return;
    let made: number[] = [];
    await env.eventually('both coordinators to run', async () => {
      const pods = (await env.pods()).filter(({ metadata }) => isCoordinator(metadata.name));
      expect(pods.map(({ status }) => status?.phase)).toEqual(['Running', 'Running']);
      made = pods.map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? ''));
    });
    const path = String.raw`.items[*].metadata.annotations.deployment\.kubernetes\.io/revision`;
    expect(await env.field('deployments', path)).toBe(`${1 + count} ${1 + count}`);
    const [first = NaN, second = NaN] = made;
    expect(Math.abs(second - first)).toBeGreaterThanOrEqual(COORDINATOR_GAP_MS);
  }

  async function expectToSucceed(...jobs: string[]): Promise<void> {
    for (const job of jobs) env.letSucceed(job.split('/')[1] ?? '');
    await env.eventually(`${jobs.join(', ')} to succeed`, () =>
      env.kubectl('wait', '--for=condition=Succeeded', '--timeout=5s', ...jobs),
    );
  }

  async function readConfigurations(): Promise<unknown> {
    const kinds = 'validatingwebhookconfigurations,mutatingwebhookconfigurations';
    const template = '{range .items[*]}{.metadata.name} {.metadata.ownerReferences} {.webhooks}{"\\n"}{end}';
    return env.kubectl('get', kinds, `--output=jsonpath=${template}`);
  }

  beforeAll(async () => {
    env = new TestEnv(upstreams);
    await env.start();
    const jobs = [
      ...EVERY_KIND.map((kind) =>
        jobOf(kind, kind.toLowerCase(), env.signalFolder, { runPolicy: { cleanPodPolicy: 'None' } }),
      ),
      jobOf('JAXJob', 'early', env.signalFolder),
      jobOf('JAXJob', 'suspended', env.signalFolder, { runPolicy: { suspend: true } }),
    ];
    await env.submit(...(has('shuffle') ? shuffleService() : []), ...(has('training') ? jobs : []));
    await recordRunningPods((has('shuffle') ? 2 : 0) + (has('training') ? 11 : 0));
    if (has('shuffle'))
      await env.kubectl('wait', '--for=condition=Available', '--timeout=3m', 'deployment', ...COORDINATORS);
    if (has('training')) await env.kubectl('wait', '--for=condition=Running', '--timeout=3m', ...JOBS);
    configurations = await readConfigurations();
  });
  afterAll(() => env?.stop());

  test('a dry run finds them, predicts no harm, and writes nothing', async () => {
    const written = env.audit.mark();
    dryRun = await env.takeover();
    expect(written().filter(({ user }) => user === USER)).toEqual([]);
    expect(dryRun.old.map(({ namespace, name }) => `${namespace}/${name}`).sort()).toEqual(
      upstreams
        .flatMap(({ namespace, deployments }) => deployments.map((name) => `${namespace}/${name}`))
        .sort(),
    );
    expect(dryRun.findings).toEqual([]);
    expect(dryRun.workloads).toHaveLength((has('training') ? 8 : 0) + (has('shuffle') ? 1 : 0));
    expect(dryRun.workloads.flatMap(({ coordinators }) => coordinators)).toEqual(
      has('shuffle') ? COORDINATORS : [],
    );
  });

  test('a takeover makes the writes that were predicted, and restarts only the coordinators', async () => {
    const written = env.audit.mark();
    const { outcome } = await env.takeover('--apply');
    expect(outcome).toEqual({ kept: Object.keys(uids).length, lost: [] });
    await expectCoordinatorRestarts(1);

    await env.expectPredictedWrites(dryRun, written, (user) => user.includes(':muster-system:'), 20_000);
    await env.helm({ paused: false });
    await expectNoRestart();
  });

  ifTraining('Muster ends a job that the Go operator began, and begins one', async () => {
    await env.submit(jobOf('PyTorchJob', 'later', env.signalFolder));
    await expectToSucceed('jaxjob/early');
    await recordRunningPods(2);
  });

  ifShuffle("Muster's webhook guards the servers", async () => {
    await expect(env.kubectl('delete', 'pod', SERVER, '--dry-run=server')).rejects.toThrow(
      'muster/force-delete',
    );
  });

  test('a rollback restores the webhooks, and restarts only the coordinators', async () => {
    const { outcome } = await env.takeover('--rollback');
    expect(outcome?.lost).toEqual([]);
    await env.helm({ paused: true });
    expect(await readConfigurations()).toEqual(configurations);
    expect(await env.pods('muster-system')).toEqual([]);
    await expectNoRestart();
  });

  ifTraining('the Go operator ends the job that Muster began', () => expectToSucceed('pytorchjob/later'));

  ifShuffle('the Go controller adds a server, and leaves the others and the coordinators alone', async () => {
    const patch = { spec: { shuffleServer: { replicas: 3, sync: true } } };
    await env.kubectl('patch', 'rss/rss', '--type=merge', `--patch=${JSON.stringify(patch)}`);
    await recordRunningPods(1);
    await env.eventually('the Go controller to finish the scale-out', async () => {
      expect(await env.field('rss/rss', '.status.phase')).toBe('Running');
      expect(await env.field('rss/rss', '.spec.shuffleServer.sync')).toBe('false');
    });
    await expectCoordinatorRestarts(2);
    await expectNoRestart();
  });

  test('a second takeover would keep what was done meanwhile', async () => {
    expect((await env.takeover()).findings).toEqual([]);
  });

  ifTraining('a job of every kind succeeds on the pods that it began with', async () => {
    await expectToSucceed(...JOBS);
    await expectNoRestart();
  });
});
