import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { CONTAINERD_SOCKET, eventually, findExecutables } from '@muster/local-cluster';
import { describeOnNode } from '../describe-on-node.ts';
import { addExtraNode } from '../shared-node/extra-node.ts';
import { EXTRA_NODE_TAINT } from '../shared-node/protocol.ts';
import { OwnNode } from './env.fixture.ts';
import { InPlaceJob, type JobOptions, MASTER, rankScript, WORKER } from './job.fixture.ts';

const IGNORES_SIGTERM = `trap '' TERM`;
const STOP = { attempt: 1, stop: true } as const;
const RUN = { attempt: 2 } as const;

describeOnNode('under muster/restart-strategy: in-place', () => {
  const env = new OwnNode();
  const start = (name: string, options?: JobOptions) => InPlaceJob.start(env, name, options);

  test.concurrent(
    'five failures in a row restart in place, except the fourth, which re-creates the pods',
    async () => {
      const job = await start('five');
      const kept = [];
      for (const attempt of [1, 2, 3, 4, 5]) {
        const before = await job.places();
        job.exit(attempt, attempt === 3 ? MASTER : WORKER, 130 + attempt);
        await job.runs(attempt + 1);
        kept.push(await job.kept(before));
      }
      expect(kept).toEqual([true, true, true, false, true].map((each) => [each, each]));
      const { history = [], replacements } = await job.succeeds(6);
      expect([replacements, history.map(({ first }) => first?.exitCode)]).toEqual([
        5,
        [131, 132, 133, 134, 135],
      ]);
      expect(await job.event('RecreatingPods')).toContain('3 attempts in a row have failed');
      expect(history.map(({ error }) => error?.text.at(-1))).toEqual(['1', '2', '3', '4', '5']);
      // The logs of the first attempt and the last four are kept.
      for (const attempt of [1, 2, 3, 4, 5]) {
        const log = await job.muster('logs', `--attempt=${attempt}`);
        expect(log).toContain(`ValueError: bad batch in attempt ${attempt}`);
        expect(new Set(log.match(/in attempt \d+/g))).toEqual(new Set([`in attempt ${attempt}`]));
      }
    },
  );

  test.concurrent('an image needs no shell', async () => {
    const [tail = 'tail'] = findExecutables('tail');
    // The first file hides all that the lower layers have in /bin.
    const files = { '/bin/.wh..wh..opq': '', '/app/tail': readFileSync(tail) };
    await env.node.provideCustomImage(['no-shell:1'], { files, librariesOf: [tail] });
    const container = { image: 'no-shell:1', command: ['/app/tail', '-f', '/proc/self/environ'] };
    const job = await InPlaceJob.create(env, 'no-shell', { container });
    await job.reaches({ state: 'Running', active: 2 });
    await expect(env.node.kubectl(['exec', 'no-shell-master-0', '--', 'sh', '-c', ':'])).rejects.toThrow(
      'not found',
    );
    const before = await job.places();

    await job.muster('restart');
    await job.logs(WORKER, 'attempt 2 starts');
    await job.muster('restart');
    for (const rank of [MASTER, WORKER]) await job.logs(rank, 'MUSTER_ATTEMPT=2');
    expect(await job.places()).toEqual(before);
  });

  test.concurrent('a rank that runs out of memory is named, and keeps its pod', async () => {
    const job = await start('greedy', {
      // tail keeps its one endless line in memory.
      setUp: `[ "$MUSTER_ATTEMPT$RANK" != 11 ] || { note starts; note_until runs eat; exec tail /dev/zero; }`,
      container: { resources: { limits: { memory: '48Mi' } } },
    });
    const before = await job.places();
    job.put('eat');
    const { history } = await job.succeeds(2);
    expect(history).toMatchObject([
      { reason: 'OOMKilled', keepsPods: true, first: { pod: 'greedy-worker-0' } },
    ]);
    expect(await job.kept(before)).toEqual([true, true]);
  });

  test.concurrent('a container whose wrapper is killed too keeps its pod', async () => {
    const job = await start('killed');
    const before = await job.places();
    const id = (await job.pod(WORKER)).status?.containerStatuses?.[0]?.containerID?.split('//')[1] ?? '';
    await env.node.exec([
      'ctr',
      `--address=${CONTAINERD_SOCKET}`,
      '--namespace=k8s.io',
      'task',
      'kill',
      '--signal=9',
      id,
    ]);
    expect(await job.succeeds(2)).toMatchObject({ history: [{ keepsPods: true, first: { exitCode: 137 } }] });
    expect(await job.kept(before)).toEqual([true, true]);
  });

  test.concurrent('a rank that has already succeeded runs again, in a new pod', async () => {
    const job = await start('early');
    const before = await job.places();
    job.exit(1, WORKER, 0);
    await job.reaches({ active: 1 });
    job.exit(1, MASTER, 1);
    await job.succeeds(2);
    expect(await job.kept(before)).toEqual([true, false]);
  });

  test.concurrent('a job that fails keeps its exit code, and leaves no pod that waits', async () => {
    const job = await start('fatal', { runPolicy: { backoffLimit: 1 } });
    job.exit(1, MASTER, 3);
    await job.runs(2);
    job.exit(2, WORKER, 77);
    await job.reaches({
      state: 'Failed',
      message: expect.stringMatching(/fatal-worker-0.* exit code 77.*bad batch in attempt 2/),
    });
    for (const rank of [MASTER, WORKER])
      await eventually('the pod to end', async () =>
        expect((await job.pod(rank)).status?.phase).toBe('Failed'),
      );
    expect(await job.muster('logs', '--attempt=2')).toContain('bad batch in attempt 2');
    job.expectNoOverlap();
  });

  test.concurrent('a progress bar counts as output, until it stops moving', async () => {
    const bar = String.raw`while [ ! -e "$FOLDER/hang" ]; do note draws; printf '\r%s it/s' $RANDOM >&2; sleep 1; done &`;
    const job = await start('bar', { annotations: { 'stall-timeout': '12s' }, setUp: bar });
    const before = await job.places();
    await job.notesAgain('1 0 draws', 36);
    expect(await job.facts()).not.toHaveProperty('history');

    job.put('hang');
    await job.runs(2);
    expect((await job.facts()).history?.[0]).toMatchObject({ reason: 'Stalled', keepsPods: true });
    await job.annotate({ 'stall-timeout': null });
    expect(await job.kept(before)).toEqual([true, true]);
  });

  describe('one pod is replaced alone', () => {
    test.concurrent.each([
      ['Deleted', MASTER, (job: InPlaceJob) => job.deletePod(MASTER)],
      ['Evicted', WORKER, (job: InPlaceJob) => job.evict(WORKER)],
    ])('when it is %s, and no retry is used', async (reason, rank, disrupt) => {
      const job = await start(reason.toLowerCase(), {
        setUp: IGNORES_SIGTERM,
        pod: { terminationGracePeriodSeconds: 3 },
      });
      const before = await job.places();
      await disrupt(job);
      const { history } = await job.succeeds(2);
      expect(history).toMatchObject([{ reason, keepsPods: true }]);
      if (reason === 'Deleted') expect(history).toMatchObject([{ action: 'RestartFree' }]);
      expect(await job.kept(before)).toEqual([rank !== MASTER, rank !== WORKER]);
    });

    test.concurrent('when its node is to be avoided', async () => {
      await addExtraNode(env.node, 'bad', 1);
      const preference = { matchFields: [{ key: 'metadata.name', operator: 'In', values: ['bad'] }] };
      const job = await start('avoid', {
        annotations: { 'avoid-node-after': '1' },
        workerPod: {
          tolerations: [{ ...EXTRA_NODE_TAINT, operator: 'Exists' }],
          affinity: {
            nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference }] },
          },
        },
      });
      const [master, worker] = await job.places();
      expect(worker?.node).toBe('bad');
      job.exit(1, WORKER, 139);
      await job.runs(2);
      expect(await job.places()).toMatchObject([{ ...master }, { node: master?.node }]);
      await job.succeeds(2);
    });
  });

  describe('muster/checkpoint-signal', () => {
    const options = {
      annotations: { 'checkpoint-signal': 'SIGUSR1' },
      setUp: `trap 'note checkpoint; note_until saves saved; note done; exit 0' USR1`,
      pod: { terminationGracePeriodSeconds: 3600 },
    };

    test.concurrent.each([
      ['an eviction', 'save-evicted', (job: InPlaceJob) => job.evict(WORKER)],
      ['kubectl muster restart', 'save-asked', (job: InPlaceJob) => job.muster('restart')],
    ])(
      'reaches every rank once after %s, and the next attempt waits until they have saved',
      async (_, name, disrupt) => {
        const job = await start(name, options);
        await disrupt(job);
        await Promise.all([job.notesAgain('1 0 saves', 10), job.notesAgain('1 1 saves', 10)]);
        job.put('saved');
        await job.succeeds(2);
        const signalled = job.journal().filter((line) => /checkpoint|done|terminated/.test(line));
        expect(signalled.sort()).toEqual(['1 0 checkpoint', '1 0 done', '1 1 checkpoint', '1 1 done']);
      },
    );

    test.concurrent('is not sent after a crash', async () => {
      const job = await start('save-crashed', options);
      job.exit(1, WORKER, 1);
      await job.succeeds(2);
      expect(job.journal().filter((line) => /checkpoint|terminated/.test(line))).toEqual(['1 0 terminated']);
    });
  });

  test.concurrent.each([
    ['in-place', true],
    ['recreate', false],
  ])(
    "with %s, muster/restart-grace replaces the pod's own grace period of an hour",
    async (strategy, isKept) => {
      const job = await start(`grace-${strategy}`, {
        annotations: { 'restart-strategy': strategy, 'restart-scope': 'job', 'restart-grace': '3s' },
        setUp: `trap 'note_until stops never' TERM`,
        pod: { terminationGracePeriodSeconds: 3600 },
      });
      const before = await job.places();
      job.exit(1, WORKER, 137);
      await job.succeeds(2);
      expect(job.count('1 0 stops')).toBeGreaterThan(1);
      expect(await job.kept(before)).toEqual([isKept, isKept]);
    },
  );

  describe('all pods are re-created, and the job says why,', () => {
    async function expectRecreated(job: InPlaceJob, cause: () => unknown, why: string) {
      const before = await job.places();
      await cause();
      await job.reaches({ history: [{ recreatedBecause: expect.stringContaining(why) }] });
      await job.annotate({ 'startup-deadline': null });
      expect((await job.succeeds(2)).history?.map(({ keepsPods }) => keepsPods)).toEqual([undefined]);
      expect(await job.kept(before)).toEqual([false, false]);
      expect(await job.event('RecreatingPods')).toContain(why);
    }

    test.concurrent('when the template has no command', async () => {
      const container = { command: [], args: ['sh', '-c', rankScript()] };
      const job = await start('no-command', { container });
      expect(await job.event('CannotRestartInPlace')).toContain('has no command');
      await expectRecreated(job, () => job.exit(1, WORKER, 1), 'has no command');
    });

    test.concurrent('when they were created before the job asked for it', async () => {
      const job = await start('late', {
        annotations: { 'restart-strategy': 'recreate', 'restart-scope': 'job' },
      });
      await job.annotate({ 'restart-strategy': 'in-place' });
      await expectRecreated(job, () => job.exit(1, WORKER, 1), 'without the wrapper');
    });

    test.concurrent('when the barrier is not reached in time', async () => {
      const job = await start('deaf', { pod: { terminationGracePeriodSeconds: 1 } });
      await job.annotate({ 'startup-deadline': '20s' });
      await env.refuse(job, MASTER, STOP);
      await expectRecreated(job, () => job.exit(1, WORKER, 1), 'has not stopped attempt 1');
      expect(await job.event('WaitingAtBarrier')).toContain('deaf-master-0');
    });

    test.concurrent('when a replacement fails', async () => {
      const failOnce = `! rm "$FOLDER/break" 2>/dev/null`;
      // The kubelet would run it again at once, and the operator might not see the failure.
      const initContainers = [
        {
          name: 'fetch',
          image: 'busybox',
          command: ['sh', '-c', `${failOnce} || { touch /tmp/broken; exit 9; }; [ ! -e /tmp/broken ]`],
          volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
        },
      ];
      const job = await start('unfit', {
        workerPod: { initContainers, volumes: [{ name: 'tmp', emptyDir: {} }] },
      });
      job.put('break');
      await expectRecreated(job, () => job.deletePod(WORKER), 'the new pod unfit-worker-0');
    });
  });

  describe('the operator is killed, and the next one finishes the restart,', () => {
    type Step = (job: InPlaceJob) => Promise<unknown>;
    const stopped: Step = (job) => job.logs(MASTER, 'attempt 1 has stopped');
    const crash = async (job: InPlaceJob) => job.exit(1, WORKER, 137);
    const refuse = (
      job: InPlaceJob,
      instruction: typeof STOP | typeof RUN | undefined,
      ranks = [MASTER, WORKER],
    ) => Promise.all(ranks.map((rank) => env.refuse(job, rank, instruction)));
    const mayStop = async (job: InPlaceJob) => job.put('stop');
    const masterRuns: Step = (job) => job.notesAgain('1 0 runs', 15);

    /** `started` is the ranks that run the second attempt while no operator does. */
    const steps: { when: string; before: Step[]; whileDown: Step[]; started: string[] }[] = [
      {
        when: 'before the failure',
        before: [],
        whileDown: [crash, (job) => job.logs(WORKER, 'has failed; waiting'), masterRuns],
        started: [],
      },
      {
        when: 'after it has recorded the failure',
        before: [(job) => refuse(job, STOP), crash, (job) => job.reaches({ isRestarting: true })],
        whileDown: [masterRuns],
        started: [],
      },
      {
        when: 'while a rank is stopping',
        before: [crash, (job) => job.notes('1 0 stops')],
        whileDown: [mayStop, stopped],
        started: [],
      },
      {
        when: 'while it replaces a pod',
        before: [(job) => job.deletePod(WORKER), mayStop, stopped],
        whileDown: [],
        started: [],
      },
      {
        when: 'after the barrier',
        before: [
          (job) => refuse(job, RUN),
          mayStop,
          crash,
          (job) => job.reaches({ incidents: 1, isRestarting: false }),
        ],
        whileDown: [],
        started: [],
      },
      {
        when: 'after it has started one rank',
        before: [(job) => refuse(job, RUN, [WORKER]), mayStop, crash, (job) => job.notes('2 0 starts')],
        whileDown: [(job) => job.notesAgain('2 0 runs', 15)],
        started: ['2 0 starts'],
      },
    ];

    test.concurrent.each(steps)('$when', async ({ when, before, whileDown, started }) => {
      const own = await env.inNamespace(when.replaceAll(' ', '-'));
      const operator = await env.startOperator(own.namespace);
      const job = await InPlaceJob.start(own, 'job', {
        setUp: `trap 'note_until stops stop; exit 143' TERM`,
        pod: { terminationGracePeriodSeconds: 3600 },
      });
      const places = await job.places();
      // A replacement could otherwise reach the barrier, and the master be started, before the kill.
      if (when.includes('replaces')) await refuse(job, RUN, [MASTER]);
      for (const step of before) await step(job);
      await operator.kill();
      for (const step of whileDown) await step(job);
      expect(job.journal().filter((line) => /^2 . starts/.test(line))).toEqual(started);

      await refuse(job, undefined, when.includes('replaces') ? [MASTER] : undefined);
      await mayStop(job);
      const next = await env.startOperator(own.namespace);
      expect(await job.succeeds(2)).toMatchObject({
        history: [{ keepsPods: true, first: { pod: 'job-worker-0' } }],
      });
      expect(await job.kept(places)).toEqual([true, !when.includes('replaces')]);
      await next.kill();
    });
  });
});
