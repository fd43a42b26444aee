import { describe, expect, test } from '@jest/globals';
import { jax, pytorch, tensorflow } from '../frameworks/all.ts';
import { running, started, TestEnv } from '../test-env.fixture.ts';

const label = (key) => `training.kubeflow.org/${key}`;
const owner = {
  apiVersion: 'kubeflow.org/v1',
  kind: 'JAXJob',
  name: 'j',
  uid: 'job-uid',
  controller: true,
  blockOwnerDeletion: true,
};
const uids = (env) => env.all('pods').map(({ metadata }) => metadata.uid);

test("a replica's pod and Service take our labels over the template's, and none of the job's", () => {
  const metadata = {
    name: 'x',
    labels: { team: 'a', [label('job-name')]: 'other' },
    annotations: { note: 'b' },
    finalizers: ['a/b'],
  };
  const env = new TestEnv(jax, {
    Worker: { metadata, restartPolicy: 'ExitCode', pod: { restartPolicy: 'Always' } },
  });
  Object.assign(env.job.metadata, { labels: { job: 'only' }, annotations: { job: 'only' } });
  const [pod, service] = env.plan().actions.map(({ object }) => object);
  const labels = {
    [label('operator-name')]: 'jaxjob-controller',
    [label('job-name')]: 'j',
    [label('replica-type')]: 'worker',
    [label('replica-index')]: '0',
  };

  expect(pod.metadata).toEqual({
    namespace: 'n',
    name: 'j-worker-0',
    labels: { team: 'a', ...labels, [label('job-role')]: 'master' },
    annotations: { note: 'b' },
    finalizers: ['a/b'],
    ownerReferences: [owner],
  });
  expect(pod.spec).toMatchObject({
    restartPolicy: 'Never',
    containers: [{ ports: [{ name: 'jaxjob-port', containerPort: 6666 }] }],
  });
  expect(service.metadata).toEqual({ namespace: 'n', name: 'j-worker-0', labels, ownerReferences: [owner] });
  expect(service.spec).toEqual({
    clusterIP: 'None',
    selector: labels,
    ports: [{ name: 'jaxjob-port', port: 6666 }],
  });
  expect(env.settle().events('SetPodTemplateRestartPolicy')).toHaveLength(1);
});

describe('scaling', () => {
  test('touches no other pod, and an edited template reaches only new ones', () => {
    const env = running(jax, { Worker: 2 });
    const before = uids(env);
    env.replicaSpecs.Worker.replicas = 3;
    env.replicaSpecs.Worker.template.spec.containers[0].image = 'new';
    expect(uids(env.settle()).slice(0, 2)).toEqual(before);
    expect(env.all('pods').map(({ spec }) => spec.containers[0].image)).toEqual(['train', 'train', 'new']);
  });

  test('down to the replicas that have succeeded removes the others before the job ends', () => {
    const env = running(jax, { Worker: 2 }).setPod('worker-0', 'Succeeded', { code: 0 }).settle();
    env.replicaSpecs.Worker.replicas = 1;
    env.settle();
    expect([env.state.type, env.names(), env.names('services')]).toEqual([
      'Succeeded',
      ['j-worker-0'],
      ['j-worker-0'],
    ]);
  });

  test('down starts no pod for a job that has succeeded', () => {
    const env = running(pytorch, { Master: 1, Worker: 2 });
    env.replicaSpecs.Worker.replicas = 1;
    env
      .setPod('worker-0', 'Pending')
      .remove('pods', 'j-worker-0')
      .setPod('master-0', 'Succeeded', { code: 0 });
    expect(env.plan().actions.filter(({ verb }) => verb === 'create')).toEqual([]);
    expect([env.settle().state.type, env.names()]).toEqual(['Succeeded', ['j-master-0']]);
  });

  test('down never creates a pod at an index above the count', () => {
    const env = running(jax, { Worker: 4 });
    env.holdsDeletedPods = true;
    env.replicaSpecs.Worker.replicas = 1;
    env.settle().remove('pods', 'j-worker-2').settle();
    expect([env.names(), env.names('services')]).toEqual([
      ['j-worker-0', 'j-worker-1', 'j-worker-3'],
      ['j-worker-0'],
    ]);
    expect([env.conditions, env.counts('Worker')]).toEqual(['Created Running', { active: 1 }]);
  });

  test('down and up again does not take the pod that is still terminating for a failure', () => {
    const env = running(jax, { Worker: 2 });
    env.holdsDeletedPods = true;
    env.replicaSpecs.Worker.replicas = 1;
    env.settle().restartOperator().replicaSpecs.Worker.replicas = 2;
    env.setPod('worker-1', 'Failed', { code: 143 }).settle().finishDeletions().settle();
    expect([env.conditions, env.pod('worker-1').status]).toEqual(['Created Running', { phase: 'Pending' }]);
  });

  test('a type to zero leaves it no pod and no Service', () => {
    const env = started(tensorflow, { Chief: 1, PS: 0 });
    expect([env.names(), env.names('services'), env.counts('PS')]).toEqual([
      ['j-chief-0'],
      ['j-chief-0'],
      {},
    ]);
  });

  test('a large job is created over several reconciles', () => {
    const env = new TestEnv(jax, { Worker: 25 }, {}, { writesPerReconcile: 10 });
    expect(env.plan().actions).toHaveLength(20);
    expect([env.settle().names().length, env.names('services').length]).toEqual([25, 25]);
  });

  test('a plan stays small when every pod lists thousands of peers', () => {
    const pods = new TestEnv(tensorflow, { Worker: 4000 })
      .plan()
      .actions.filter(({ resource }) => resource.kind === 'Pod');
    expect(pods.length).toBeGreaterThan(0);
    expect(JSON.stringify(pods).length).toBeLessThan(5_000_000);
  });
});

describe.each(['pods', 'services'])('among %s', (plural) => {
  test.each(['2000000000', '-1', 'x', '01'])('one with the index %s is deleted', (index) => {
    const env = started(jax, { Worker: 2 }).clone(plural, 'j-worker-0', {
      name: 'j-odd',
      labels: { [label('replica-index')]: index },
    });
    expect(env.settle().names(plural)).toEqual(['j-worker-0', 'j-worker-1']);
  });

  test('a duplicate is deleted with an event, although it is older', () => {
    const env = running(jax, { Worker: 1 }).clone(plural, 'j-worker-0', {
      name: 'j-copy',
      creationTimestamp: '2020-01-01T00:00:00Z',
    });
    expect([env.settle().names(plural), env.conditions]).toEqual([['j-worker-0'], 'Created Running']);
    expect(env.reports.filter(({ message }) => message?.includes('j-copy, a duplicate'))).toHaveLength(1);
  });

  test('an orphan with our name and labels is adopted after a recheck', () => {
    const env = running(jax, { Worker: 1 }).edit(plural, 'j-worker-0', {
      metadata: { ownerReferences: null },
    });
    expect(env.plan().actions).toMatchObject([
      { verb: 'patch', recheckOwner: true, body: { metadata: { ownerReferences: [owner] } } },
    ]);
    expect(env.settle().events('ErrResourceExists')).toEqual([]);
  });

  test('an orphan under another name is left alone', () => {
    expect(
      running(jax, { Worker: 1 })
        .clone(plural, 'j-worker-0', { name: 'mine', ownerReferences: null })
        .reconcile(),
    ).toBe(0);
  });

  test('one that no longer matches is released, and its name is reported as taken', () => {
    const env = running(jax, { Worker: 2 })
      .edit(plural, 'j-worker-1', { metadata: { labels: { [label('job-name')]: 'debug' } } })
      .settle();
    expect(env.get(plural, 'j-worker-1').metadata.ownerReferences).toBeUndefined();
    expect([env.events('ErrResourceExists').length, env.plan().blocked]).toEqual([1, true]);
  });

  test('one left by an earlier job of the same name is waited for, and the status says so', () => {
    const env = started(jax, { Worker: 1 });
    env.job.metadata.uid = 'second';
    // Only its record and its status are written.
    expect([env.reconcile(), env.events('ErrResourceExists')]).toEqual([2, []]);
    expect(env.state.message).toContain('Waiting: A Pod of an earlier JAXJob j');
    expect(env.plan().events).toMatchObject([
      { type: 'Warning', reason: 'WaitingForLeftovers', message: expect.stringContaining('A Pod') },
      { type: 'Warning', reason: 'WaitingForLeftovers', message: expect.stringContaining('A Service') },
    ]);
    expect(
      env.remove(plural, 'j-worker-0').settle().get(plural, 'j-worker-0').metadata.ownerReferences[0].uid,
    ).toBe('second');
  });
});

test('pods that share a problem get one warning between them', () => {
  const env = started(pytorch, { Worker: 3 });
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no GPUs' }];
  for (const name of ['worker-1', 'worker-0'])
    env.setPod(name, 'Pending', { containerStatuses: [], conditions });
  env.setPod('worker-2', 'Running', {
    containerStatuses: [
      { name: 'pytorch', state: { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 10s' } } },
    ],
  });
  expect(env.plan().events).toEqual([
    { type: 'Warning', reason: 'Unschedulable', message: 'Pod j-worker-0: no GPUs', isWait: true },
    { type: 'Warning', reason: 'CrashLoopBackOff', message: 'Pod j-worker-2: back-off 10s' },
  ]);
  expect(env.settle().state.message).toMatch(/\. Waiting: Pod j-worker-0: no GPUs\.$/);
});

test('a sidecar that has failed beside a running main container gets a warning, and is no wait', () => {
  const env = running(jax, { Worker: 1 });
  const containerStatuses = [
    { name: 'jax', restartCount: 0, state: { running: {} } },
    { name: 'logs', restartCount: 0, state: { terminated: { exitCode: 1 } } },
  ];
  env.setPod('worker-0', 'Running', { containerStatuses }).settle();
  expect([env.state.message, env.events('Error').length]).toEqual(['JAXJob n/j is running.', 1]);
});
