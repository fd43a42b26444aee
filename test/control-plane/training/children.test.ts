import { expect, test } from '@jest/globals';
import {
  ConfigMaps,
  defineResource,
  Pods,
  RoleBindings,
  Roles,
  ServiceAccounts,
  Services,
} from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import type { ResourceQuota } from '@muster/kubernetes-api/core/v1';
import { job, LABEL, workers } from './jobs.fixture.ts';
import { conditionsOf } from './scenario.fixture.ts';
import { TrainingEnv } from './env.fixture.ts';

const ResourceQuotas = defineResource<ResourceQuota>('v1', 'ResourceQuota', 'resourcequotas');

const env = new TrainingEnv('with-operators');

const labelsAt = (index: string) => ({
  [`${LABEL}operator-name`]: 'jaxjob-controller',
  [`${LABEL}job-name`]: 'j',
  [`${LABEL}replica-type`]: 'worker',
  [`${LABEL}replica-index`]: index,
});
const pod = (metadata: ObjectMeta) => ({
  metadata,
  spec: { containers: [{ name: 'jax', image: 'other:1' }] },
});
const service = (metadata: ObjectMeta) => ({
  metadata,
  spec: { clusterIP: 'None', ports: [{ name: 'old', port: 1 }] },
});

test.concurrent('leaves every child of a deleted job to the garbage collector', async () => {
  const s = await env.submit(job('MPIJob', { Launcher: 1, Worker: 1 }));
  const other = await s.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'other'));
  await s.hasExactly(Pods, ['j-launcher', 'j-worker-0', 'other-worker-0']);
  await s.hasExactly(Services, ['other-worker-0']);

  await s.delete(s.jobs, 'j');
  await other.delete(other.jobs, 'other');

  for (const resource of [Pods, Services, Roles, RoleBindings, ConfigMaps, ServiceAccounts])
    await s.hasExactly(resource, []);
});

test.concurrent('starts a job afresh when it is created again under the same name', async () => {
  const s = await env.submit(
    job('JAXJob', { Worker: { replicas: 2, restartPolicy: 'ExitCode' } }, { runPolicy: { backoffLimit: 1 } }),
  );
  await s.exitPod('j-worker-1', 0);
  await s.find(Pods, 'j-worker-0', await s.exitPod('j-worker-0', 137));
  await s.counts('Worker', { succeeded: 1 });
  const old = await s.hasReplicas(workers(2));
  const { annotations } = (await s.job()).metadata;
  expect(annotations).toHaveProperty(['muster/record']);

  // As from `kubectl get -o yaml`, with the old job's record in it.
  await s.delete(s.jobs, 'j');
  await s.create(s.jobs, { ...s.manifest, metadata: { name: 'j', annotations } });

  const owners = await s.owners();
  for (const name of workers(2)) {
    expect((await s.find(Pods, name, old[name])).metadata.ownerReferences).toEqual(owners);
    await eventually(async () =>
      expect((await s.find(Services, name)).metadata.ownerReferences).toEqual(owners),
    );
  }
  await s.counts('Worker', {});
  await s.find(Pods, 'j-worker-0', await s.exitPod('j-worker-0', 137));
});

test.concurrent('shows a job that a quota holds back, says why, and goes on once there is room', async () => {
  const s = await env.prepare(job('JAXJob', { Worker: 3 }));
  await s.create(ResourceQuotas, { metadata: { name: 'small' }, spec: { hard: { pods: '1' } } });
  await eventually(async () =>
    expect((await s.find(ResourceQuotas, 'small')).status?.used).toEqual({ pods: '0' }),
  );
  await s.submit();

  expect((await s.event('Warning', 'FailedCreatePod')).message).toMatch(/exceeded quota/);
  const admitted = await s.hasExactly(Pods, workers(1));
  await s.runPods('j-worker-0');
  await s.counts('Worker', { active: 1 });
  expect(conditionsOf(await s.job())).toContain('Created=True JAXJobCreated');

  await s.delete(ResourceQuotas, 'small');
  expect(await s.hasReplicas(workers(3))).toMatchObject(admitted);
});

test.concurrent('restores the selector and ports of an edited Service, and a deleted one', async () => {
  const s = await env.submit(job('JAXJob', { Worker: 1 }));
  const { spec, metadata } = await s.find(Services, 'j-worker-0');

  await s.patch(Services, 'j-worker-0', {
    spec: { selector: { extra: 'key', [`${LABEL}replica-index`]: '7' }, ports: [{ name: 'web', port: 80 }] },
  });
  await eventually(async () => expect((await s.find(Services, 'j-worker-0')).spec).toEqual(spec));
  expect(await s.uids(Services)).toEqual({ 'j-worker-0': metadata.uid });

  await s.delete(Services, 'j-worker-0');
  expect((await s.find(Services, 'j-worker-0', metadata.uid)).spec).toEqual(spec);
});

test.concurrent.each(['2000000000', 'x', '0'])(
  'deletes a further pod and Service of its own at index %s',
  async (index) => {
    const s = await env.submit(job('JAXJob', { Worker: 1 }));
    const [pods, services] = [await s.hasReplicas(workers(1)), await s.uids(Services)];

    const metadata = { name: 'extra', labels: labelsAt(index), ownerReferences: await s.owners() };
    await s.create(Pods, pod(metadata));
    await s.create(Services, service(metadata));

    expect(await s.hasReplicas(workers(1))).toEqual(pods);
    expect(await s.uids(Services)).toEqual(services);
    expect((await s.event('Normal', 'SuccessfulDeletePod')).message).toContain('extra');
  },
);

test.concurrent('adopts an ownerless pod and Service that have its name and labels', async () => {
  const s = await env.prepare(job('JAXJob', { Worker: 2 }));
  const metadata = { name: 'j-worker-1', labels: labelsAt('1') };
  const orphans = [await s.create(Pods, pod(metadata)), await s.create(Services, service(metadata))];
  await s.submit();

  const ownerReferences = await s.owners();
  await eventually(async () =>
    expect([await s.get(Pods, 'j-worker-1'), await s.get(Services, 'j-worker-1')]).toMatchObject(
      orphans.map(({ metadata: { uid } }) => ({ metadata: { uid, ownerReferences } })),
    ),
  );
  await s.runPods(...workers(2));
  await s.counts('Worker', { active: 2 });
});

test.concurrent.each([
  ['job-name', 'another'],
  ['job-name', null],
  ['operator-name', null],
])(
  'releases a running pod whose %s label becomes %s, and does not count it as failed',
  async (key, value) => {
    const s = await env.submit(job('JAXJob', { Worker: 2 }));
    const uids = await s.hasReplicas(workers(2));
    await s.runPods(...workers(2));
    await s.counts('Worker', { active: 2 });

    await s.patch(Pods, 'j-worker-1', { metadata: { labels: { [LABEL + key]: value } } });

    await eventually(async () =>
      expect((await s.find(Pods, 'j-worker-1')).metadata.ownerReferences).toBeUndefined(),
    );
    await s.counts('Worker', { active: 1 });
    await s.reaches('Running');
    expect(await s.uids(Pods)).toEqual(uids);
  },
);

test.concurrent(
  "leaves a user's own Service with a replica's labels untouched, even in clean-up",
  async () => {
    const s = await env.prepare(job('JAXJob', { Worker: 1 }, { runPolicy: { cleanPodPolicy: 'All' } }));
    const own = await s.create(Services, {
      metadata: { name: 'dashboard', labels: labelsAt('0') },
      spec: { type: 'NodePort', selector: labelsAt('0'), ports: [{ port: 6006 }] },
    });
    await s.submit();
    await s.hasExactly(Services, ['dashboard', 'j-worker-0']);

    await s.exitPod('j-worker-0', 0);

    await s.hasExactly(Pods, []);
    await s.hasExactly(Services, ['dashboard']);
    expect(await s.get(Services, 'dashboard')).toEqual(own);
  },
);

test.concurrent('follows kubectl scale up and down without touching the other pods', async () => {
  const s = await env.submit(
    job('PyTorchJob', { Worker: 2 }, { elasticPolicy: { minReplicas: 1, maxReplicas: 4 } }),
  );
  const first = await s.hasReplicas(workers(2));

  await s.kubectl(['scale', 'pytorchjob/j', '--replicas=4']);
  expect(await s.hasReplicas(workers(4))).toMatchObject(first);
  await s.runPods(...workers(4));
  await s.counts('Worker', { active: 4 });
  const scale = JSON.parse(await s.kubectl(['get', 'pytorchjob/j', '--subresource=scale', '--output=json']));
  expect(scale.status.replicas).toBe(4);
  expect(
    await s.client.list(Pods, { namespace: s.namespace, labelSelector: scale.status.selector }),
  ).toHaveLength(4);

  await s.kubectl(['scale', 'pytorchjob/j', '--replicas=1']);
  expect(await s.hasReplicas(workers(1))).toEqual({ 'j-worker-0': first['j-worker-0'] });
  await s.counts('Worker', { active: 1 });
  await s.reaches('Running');
});

test.concurrent('creates nothing for a job that is being deleted', async () => {
  const manifest = job('JAXJob', { Worker: 1 });
  manifest.metadata.finalizers = ['example.com/hold'];
  const s = await env.submit(manifest);
  await s.hasReplicas(workers(1));
  await s.delete(s.jobs, 'j');
  // A later job goes through the same watches and queue. Once it has been reconciled, so has the first.
  await (await s.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'later'))).reaches('Created');

  await s.delete(Pods, 'j-worker-0');
  const last = await s.submitAnother(job('JAXJob', { Worker: 1 }, {}, 'last'));
  await last.runPods('last-worker-0');
  await last.reaches('Running');

  expect(await s.get(Pods, 'j-worker-0')).toBeUndefined();
});
