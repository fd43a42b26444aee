import { expect, test } from '@jest/globals';
import { serve } from '../api-server.fixture.ts';

const LABEL = 'training.kubeflow.org/';
const time = (minute: number) => `2026-03-01T10:0${minute}:00Z`;

function jobOf(state: string, history: object[], spec = {}) {
  const record = JSON.stringify({ version: 1, uid: 'job', revision: 1, incidents: history.length, history });
  const annotations = { 'muster/record': record };
  return {
    apiVersion: 'kubeflow.org/v2beta1',
    metadata: {
      name: 'pi',
      namespace: 'lab',
      uid: 'job',
      resourceVersion: '1',
      creationTimestamp: time(1),
      annotations,
    },
    spec: { mpiReplicaSpecs: { Launcher: {}, Worker: { replicas: 1 } }, ...spec },
    status: { conditions: [{ type: state, status: 'True' }] },
  };
}

function podOf(name: string, minute: number, phase = 'Running') {
  const role = name.includes('launcher') ? 'launcher' : 'worker';
  const owner =
    role === 'worker'
      ? { kind: 'MPIJob', name: 'pi', uid: 'job' }
      : { kind: 'Job', name: 'pi-launcher', uid: 'batch' };
  const state = phase === 'Running' ? { running: {} } : { terminated: { exitCode: 1 } };
  return {
    metadata: {
      ...{ name, namespace: 'lab', uid: name, resourceVersion: '1', creationTimestamp: time(minute) },
      labels: {
        [`${LABEL}operator-name`]: 'mpi-operator',
        [`${LABEL}job-name`]: 'pi',
        [`${LABEL}job-role`]: role,
      },
      ownerReferences: [{ ...owner, controller: true }],
    },
    spec: { nodeName: 'a', containers: [{ name: 'mpi' }] },
    status: { phase, containerStatuses: [{ name: 'mpi', restartCount: 0, state }] },
  };
}

const failure = (attempt: number, pod: string, action = 'Restart') => ({
  ...{ attempt, at: time(5), action, scope: 'pod', reason: 'Error', summary: 'it failed' },
  first: { pod, type: 'Launcher', index: 0 },
});
const HISTORY = [failure(1, 'pi-launcher-zzzzz'), failure(2, 'pi-launcher-bbbbb')];
const WORKER = podOf('pi-worker-0', 1);
const PODS = [
  podOf('pi-launcher-00000', 0),
  podOf('pi-launcher-bbbbb', 3, 'Failed'),
  podOf('pi-launcher-ccccc', 4),
  podOf('pi-launcher-zzzzz', 2, 'Failed'),
  WORKER,
];
const LOGS = {
  'pi-launcher-00000': `${time(0)} of an earlier job\n`,
  'pi-worker-0': `${time(1)} listening\n`,
  'pi-launcher-zzzzz': `${time(2)} first\n`,
  'pi-launcher-bbbbb': `${time(3)} second\n`,
  'pi-launcher-ccccc': `${time(4)} third\n`,
  'pi-launcher-ddddd': `${time(5)} fourth\n`,
};
const serveJob = (job = jobOf('Running', HISTORY), pods = PODS, more = {}) =>
  serve({ mpijobs: [job], pods, ...more }, LOGS);

test.each([
  ['pi', 'listening\nthird\n'],
  ['pi --attempt 1', 'first\n'],
  ['pi --attempt 2', 'second\n'],
  ['pi --attempt 3', 'listening\nthird\n'],
  ['pi --previous', 'second\n'],
  ['pi-launcher-zzzzz', 'first\n'],
  ['pod/pi-launcher-00000', ''],
])('with several launcher pods, logs %s prints %j', async (line, text) => {
  const server = await serveJob();
  expect((await server.muster('logs', ...line.split(' '), '--no-prefix').ended).out).toBe(text);
  expect(server.logQueries.filter((query) => query.has('previous'))).toEqual([]);
});

test("follows the launcher's next pod, and only names the earlier ones", async () => {
  const server = await serveJob();
  const { seen } = server.muster('logs', 'pi', '-f', '--type=launcher');
  await server.notify('pods', podOf('pi-launcher-ddddd', 5));
  await server.until(() => seen.out.includes('fourth'));
  expect(seen.out).toBe('launcher-0 | third\nlauncher-0 | fourth\n');
  expect(seen.err).toContain('Earlier launcher pods: pi-launcher-bbbbb and pi-launcher-zzzzz');
});

test('shows the kept log of a launcher that its Job deleted, beside the workers that stay', async () => {
  const job = jobOf('Failed', [failure(1, 'pi-launcher-ccccc', 'Fail')]);
  const metadata = { name: 'pi-logs-job', ownerReferences: [{ uid: 'job' }] };
  const configmaps = [{ metadata, data: { 'attempt-1.launcher-0.log': `${time(4)} denied\n` } }];
  const server = await serveJob(job, [WORKER], { configmaps });
  expect((await server.muster('logs', 'pi', '--no-prefix').ended).out).toBe('listening\ndenied\n');
  expect((await server.muster('logs', 'pi-launcher-ccccc', '--attempt=1').ended).out).toBe('denied\n');
});

test("shows the kept log of a failure if the pod's container has run again since", async () => {
  const incident = failure(1, 'pi-launcher-ccccc', 'Fail');
  const job = jobOf('Failed', [{ ...incident, first: { ...incident.first, container: 'mpi', at: time(4) } }]);
  const pod = podOf('pi-launcher-ccccc', 3, 'Failed');
  Object.assign(pod.spec, { activeDeadlineSeconds: 1 });
  const state = { terminated: { exitCode: 1, startedAt: time(5) } };
  Object.assign(pod.status, {
    reason: 'DeadlineExceeded',
    containerStatuses: [{ name: 'mpi', restartCount: 1, state }],
  });
  const metadata = { name: 'pi-logs-job', ownerReferences: [{ uid: 'job' }] };
  const configmaps = [{ metadata, data: { 'attempt-1.launcher-0.log': `${time(4)} denied\n` } }];
  const server = await serveJob(job, [pod], { configmaps });
  expect((await server.muster('logs', 'pi', '--attempt=1', '--no-prefix').ended).out).toBe('denied\n');
  expect((await server.muster('status', 'pi').ended).out).toMatch(/Launcher .*Stopped/);
});

test.each([
  ['pi', {}, 'pi-launcher-ccccc'],
  ['pi --rank 0', {}, 'pi-worker-0'],
  ['pi --rank 0', { runLauncherAsWorker: true }, 'pi-launcher-ccccc'],
  ['pi --rank 1', { runLauncherAsWorker: true }, 'pi-worker-0'],
  ['pi-launcher-bbbbb', {}, undefined],
])('exec %s, with %j, runs in %s', async (line, spec, pod) => {
  const server = await serveJob(jobOf('Running', HISTORY, spec));
  await server.muster('exec', ...line.split(' '), '--', 'true').ended;
  expect(server.kubectlCalls[0]?.[1]).toBe(pod);
});
