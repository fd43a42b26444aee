import { describe, expect, test } from '@jest/globals';
import { jax, pytorch, tensorflow } from '../frameworks/all.ts';
import { running, started, World } from '../world.fixture.ts';

const label = (key) => `training.kubeflow.org/${key}`;
const owner = {
  apiVersion: 'kubeflow.org/v1',
  kind: 'JAXJob',
  name: 'j',
  uid: 'job-uid',
  controller: true,
  blockOwnerDeletion: true,
};
const uids = (world) => world.all('pods').map(({ metadata }) => metadata.uid);

test("a replica's pod and Service take our labels over the template's, and none of the job's", () => {
  const metadata = {
    name: 'x',
    labels: { team: 'a', [label('job-name')]: 'other' },
    annotations: { note: 'b' },
    finalizers: ['a/b'],
  };
  const world = new World(jax, {
    Worker: { metadata, restartPolicy: 'ExitCode', pod: { restartPolicy: 'Always' } },
  });
  Object.assign(world.job.metadata, { labels: { job: 'only' }, annotations: { job: 'only' } });
  const [pod, service] = world.plan().actions.map(({ object }) => object);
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
  expect(world.settle().events('SetPodTemplateRestartPolicy')).toHaveLength(1);
});

describe('scaling', () => {
  test('touches no other pod, and an edited template reaches only new ones', () => {
    const world = running(jax, { Worker: 2 });
    const before = uids(world);
    world.replicaSpecs.Worker.replicas = 3;
    world.replicaSpecs.Worker.template.spec.containers[0].image = 'new';
    expect(uids(world.settle()).slice(0, 2)).toEqual(before);
    expect(world.all('pods').map(({ spec }) => spec.containers[0].image)).toEqual(['train', 'train', 'new']);
  });

  test('down to the replicas that have succeeded removes the others before the job ends', () => {
    const world = running(jax, { Worker: 2 }).set('worker-0', 'Succeeded', { code: 0 }).settle();
    world.replicaSpecs.Worker.replicas = 1;
    world.settle();
    expect([world.state.type, world.names(), world.names('services')]).toEqual([
      'Succeeded',
      ['j-worker-0'],
      ['j-worker-0'],
    ]);
  });

  test('down starts no pod for a job that has succeeded', () => {
    const world = running(pytorch, { Master: 1, Worker: 2 });
    world.replicaSpecs.Worker.replicas = 1;
    world.set('worker-0', 'Pending').drop('pods', 'j-worker-0').set('master-0', 'Succeeded', { code: 0 });
    expect(world.plan().actions.filter(({ verb }) => verb === 'create')).toEqual([]);
    expect([world.settle().state.type, world.names()]).toEqual(['Succeeded', ['j-master-0']]);
  });

  test('down never refills a slot above the count', () => {
    const world = running(jax, { Worker: 4 });
    world.lingering = true;
    world.replicaSpecs.Worker.replicas = 1;
    world.settle().drop('pods', 'j-worker-2').settle();
    expect([world.names(), world.names('services')]).toEqual([
      ['j-worker-0', 'j-worker-1', 'j-worker-3'],
      ['j-worker-0'],
    ]);
    expect([world.conditions, world.counts('Worker')]).toEqual(['Created Running', { active: 1 }]);
  });

  test('down and up again does not take the pod that is still going for a failure', () => {
    const world = running(jax, { Worker: 2 });
    world.lingering = true;
    world.replicaSpecs.Worker.replicas = 1;
    world.settle().restartOperator().replicaSpecs.Worker.replicas = 2;
    world.set('worker-1', 'Failed', { code: 143 }).settle().reap().settle();
    expect([world.conditions, world.pod('worker-1').status]).toEqual(['Created Running', undefined]);
  });

  test('a type to zero leaves it no pod and no Service', () => {
    const world = started(tensorflow, { Chief: 1, PS: 0 });
    expect([world.names(), world.names('services'), world.counts('PS')]).toEqual([
      ['j-chief-0'],
      ['j-chief-0'],
      {},
    ]);
  });

  test('a large job is created over several passes', () => {
    const world = new World(jax, { Worker: 25 }, {}, { writesPerPass: 10 });
    expect(world.plan().actions).toHaveLength(20);
    expect([world.settle().names().length, world.names('services').length]).toEqual([25, 25]);
  });

  test('a plan stays small when every pod lists thousands of peers', () => {
    const pods = new World(tensorflow, { Worker: 4000 })
      .plan()
      .actions.filter(({ resource }) => resource.kind === 'Pod');
    expect(pods.length).toBeGreaterThan(0);
    expect(JSON.stringify(pods).length).toBeLessThan(5_000_000);
  });
});

describe.each(['pods', 'services'])('among %s', (plural) => {
  test.each(['2000000000', '-1', 'x', '01'])('one with the index %s is deleted', (index) => {
    const world = started(jax, { Worker: 2 }).clone(plural, 'j-worker-0', {
      name: 'j-odd',
      labels: { [label('replica-index')]: index },
    });
    expect(world.settle().names(plural)).toEqual(['j-worker-0', 'j-worker-1']);
  });

  test('a duplicate is deleted with an event, although it is older', () => {
    const world = running(jax, { Worker: 1 }).clone(plural, 'j-worker-0', {
      name: 'j-copy',
      creationTimestamp: '2020-01-01T00:00:00Z',
    });
    expect([world.settle().names(plural), world.conditions]).toEqual([['j-worker-0'], 'Created Running']);
    expect(world.notices.filter(({ message }) => message?.includes('j-copy, a duplicate'))).toHaveLength(1);
  });

  test('an orphan with our name and labels is adopted after a recheck', () => {
    const world = running(jax, { Worker: 1 }).edit(plural, 'j-worker-0', {
      metadata: { ownerReferences: null },
    });
    expect(world.plan().actions).toMatchObject([
      { verb: 'patch', recheckOwner: true, body: { metadata: { ownerReferences: [owner] } } },
    ]);
    expect(world.settle().events('ErrResourceExists')).toEqual([]);
  });

  test('an orphan under another name is left alone', () => {
    expect(
      running(jax, { Worker: 1 }).clone(plural, 'j-worker-0', { name: 'mine', ownerReferences: null }).pass(),
    ).toBe(0);
  });

  test('one that no longer matches is released, and its name is reported as taken', () => {
    const world = running(jax, { Worker: 2 })
      .edit(plural, 'j-worker-1', { metadata: { labels: { [label('job-name')]: 'debug' } } })
      .settle();
    expect(world.get(plural, 'j-worker-1').metadata.ownerReferences).toBeUndefined();
    expect([world.events('ErrResourceExists').length, world.plan().blocked]).toEqual([1, true]);
  });

  test('one left by an earlier job of the same name is waited for, with no warning', () => {
    const world = started(jax, { Worker: 1 });
    world.job.metadata.uid = 'second';
    expect([world.pass(), world.events('ErrResourceExists')]).toEqual([0, []]);
    expect(world.plan().standing).toMatchObject([
      { type: 'Normal', reason: 'WaitingForLeftovers', message: expect.stringContaining('each Pod') },
      { type: 'Normal', reason: 'WaitingForLeftovers', message: expect.stringContaining('each Service') },
    ]);
    expect(
      world.drop(plural, 'j-worker-0').settle().get(plural, 'j-worker-0').metadata.ownerReferences[0].uid,
    ).toBe('second');
  });
});

test("a live pod's own trouble is one warning for all that share it", () => {
  const world = started(pytorch, { Worker: 3 });
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no GPUs' }];
  for (const name of ['worker-1', 'worker-0'])
    world.set(name, 'Pending', { containerStatuses: [], conditions });
  world.set('worker-2', 'Running', {
    containerStatuses: [
      { name: 'pytorch', state: { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 10s' } } },
    ],
  });
  expect(world.plan().standing).toEqual([
    { type: 'Warning', reason: 'Unschedulable', message: 'Pod j-worker-0: no GPUs' },
    { type: 'Warning', reason: 'CrashLoopBackOff', message: 'Pod j-worker-2: back-off 10s' },
  ]);
});
