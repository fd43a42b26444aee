import { beforeAll, describe, expect, test } from '@jest/globals';
import { PyTorchJob } from '@muster/crd-schema';
import { CAUSES, gatherJob } from '@muster/diagnosis';
import { CASES } from '@muster/diagnosis/cases.fixture';
import { connect, defineResource, Events, Leases, Nodes, Pods } from '@muster/kube-client';
import { grant } from '../clusters/rbac.fixture.ts';
import { useCluster } from '../clusters/use-cluster.fixture.ts';
import { VolcanoPodGroups, Workloads } from '../training/crds.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const LEASE = '1ca428e5.training-operator.kubeflow.org';

const env = useCluster();
let researcher: string;

beforeAll(async () => {
  researcher = await env.cluster.kubeconfigFor('researcher');
});

/** Stores a case in a namespace of its own, where the researcher may read `resources`. */
async function storeCase(situation, resources = ['*'], target = env) {
  const { object, pods, events, record, holder, workload, podGroup, node, lease, isDeleted } = situation;
  const { client } = target;
  const namespace = await target.createNamespace();
  const store = async (resource, { status, ...rest }) => {
    const place = resource.namespaced ? { namespace } : {};
    const stored = await client.create(resource, {
      ...rest,
      metadata: { name: 'j', ...rest.metadata, ...place },
    });
    return status
      ? client.patch(
          resource,
          stored.metadata,
          { type: 'merge', body: { status } },
          { subresource: 'status' },
        )
      : stored;
  };
  await grant(client, 'researcher', [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }], namespace);

  const owners = defineResource(object.apiVersion, object.kind, `${object.kind.toLowerCase()}s`);
  const owner = await store(owners, object);
  const { uid } = owner.metadata;
  const ownerReferences = [
    { apiVersion: object.apiVersion, kind: object.kind, name: 'j', uid, controller: true },
  ];
  const owned = pods.map((pod) => ({ ...pod, metadata: { ...pod.metadata, ownerReferences } }));
  const stored = await Promise.all([...owned, ...(holder ? [holder] : [])].map((pod) => store(Pods, pod)));
  for (const [reason, message, name] of events) {
    const { kind, metadata } = stored.find((pod) => pod.metadata.name === name) ?? owner;
    const involvedObject = { kind, namespace, name: metadata.name, uid: metadata.uid };
    await store(Events, {
      metadata: { name: reason.toLowerCase() },
      type: 'Warning',
      reason,
      message,
      involvedObject,
    });
  }
  if (record) {
    const annotations = { 'muster/record': JSON.stringify({ version: 1, uid, revision: 1, ...record }) };
    await client.patch(owners, owner.metadata, { type: 'merge', body: { metadata: { annotations } } });
  }
  if (workload)
    await store(Workloads, { ...workload, metadata: { labels: { 'kueue.x-k8s.io/job-uid': uid } } });
  if (podGroup) await store(VolcanoPodGroups, podGroup);
  if (node) await store(Nodes, node);
  if (lease) await store(Leases, { metadata: { name: LEASE }, spec: lease });
  if (isDeleted) await client.delete(owners, owner.metadata);
  return owner;
}

const why = ({ metadata }, kubeconfig: string, ...more: string[]) =>
  invoke(['why', 'j', '-n', metadata.namespace, '--kubeconfig', kubeconfig, ...more]);
const status = ({ metadata }, ...more: string[]) =>
  invoke(['status', 'j', '-n', metadata.namespace, '--kubeconfig', researcher, ...more]);
const caseOf = (cause: string, when = '') =>
  CASES.find((each) => each.cause === cause && each.when.includes(when));

test.concurrent.each(CASES.filter(({ lease, logTails }) => !lease && !logTails))(
  'a researcher learns of $cause when $when',
  async (situation) => {
    const owner = await storeCase(situation);
    const { out, err, code } = await why(owner, researcher);
    expect(err).toBe('');
    expect(out).toMatch(new RegExp(`^\\w+/j: (Failed, )?${situation.cause}\n`));
    expect(out).toContain(situation.says);
    expect(out).not.toContain('\x1b');
    expect(code).toBe(['fine', 'waiting'].includes(CAUSES[situation.cause]) ? 0 : 2);

    // The same from the lists that a fleet shares. A second may have passed, so the numbers may differ.
    const fleet = await invoke([
      'why',
      '--all',
      '-o=json',
      '-n',
      owner.metadata.namespace,
      '--kubeconfig',
      researcher,
    ]);
    const [{ cause, summary }] = JSON.parse(fleet.out).items;
    expect([cause, fleet.code]).toEqual([situation.cause, code]);
    expect(summary.replace(/\d+/g, '0')).toBe(out.split('\n')[1]?.replace(/\d+/g, '0'));
  },
);

test('gives a script the cause, the outlook and the incident', async () => {
  const { out } = await why(await storeCase(caseOf('OutOfMemory', 'record')), researcher, '-o', 'json');
  expect(JSON.parse(out)).toMatchObject({
    cause: 'OutOfMemory',
    outlook: 'failed',
    lastIncident: { first: { pod: 'j-worker-1' } },
  });
});

test('says what it could not see', async () => {
  const { out } = await why(await storeCase(caseOf('ImagePull'), ['pytorchjobs']), researcher);
  expect(out).toContain('j: Unknown');
  expect(out).toMatch(/Could not see\n {2}events \(forbidden\)\n {2}pods \(forbidden\)/);
});

test('without logs and ConfigMaps it gives the same cause, and says what it could not see', async () => {
  const situation = { ...caseOf('RepeatedFailure', 'master'), pods: caseOf('Healthy').pods };
  const owner = await storeCase(situation, ['pytorchjobs', 'pods', 'events']);
  const { out, code } = await why(owner, researcher);
  expect([code, out]).toEqual([2, expect.stringContaining('j: RepeatedFailure')]);
  expect(out).toMatch(
    /Could not see\n {2}nodes \(forbidden\)\n {2}the kept logs \(forbidden\)\n {2}the logs of 3 pods \(forbidden\)/,
  );
  expect(await status(owner)).toMatchObject({
    code: 0,
    err: expect.stringContaining('logs of 3 pods (forbidden)'),
  });
});

test("status notices an edited template, and is not misled by the API server's defaults", async () => {
  const { object, pods } = structuredClone(caseOf('Healthy'));
  const container = {
    name: 'pytorch',
    image: 'train',
    env: [
      { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
      { name: 'EMPTY', value: '' },
    ],
    ports: [{ name: 'pytorchjob-port', containerPort: 23456 }],
    resources: { limits: { cpu: '0.5', memory: '1024Mi' } },
    tty: false,
  };
  const spec = { containers: [container], hostNetwork: false, volumes: [{ name: 'tmp', emptyDir: {} }] };
  for (const role of Object.values(object.spec.pytorchReplicaSpecs)) role.template = { spec };
  const created = pods.map(({ metadata }) => ({ metadata, spec }));
  const owner = await storeCase({ object, pods: created, events: [] }, ['pytorchjobs', 'pods']);
  const { namespace } = owner.metadata;
  const edit = (Worker) =>
    env.client.patch(PyTorchJob, owner.metadata, {
      type: 'merge',
      body: { spec: { pytorchReplicaSpecs: { Worker } } },
    });

  await edit({ replicas: 3, template: { metadata: { labels: { edited: 'yes' } } } });
  expect(JSON.parse((await status(owner, '-o', 'json')).out)).not.toHaveProperty('outdated');
  await edit({ template: { spec: { containers: [{ ...container, image: 'train:2' }] } } });
  expect((await status(owner)).out).toContain(
    `Outdated   2 pods run an older template than the spec's, with another image\nTo apply   kubectl muster restart -n ${namespace} pytorchjob/j\n`,
  );
});

test('makes no more requests for sixty pods than for twenty', async () => {
  const { object, pods } = caseOf('ImagePull');
  const requestsFor = async (replicas: number) => {
    const grown = structuredClone(object);
    grown.spec.pytorchReplicaSpecs.Worker.replicas = replicas;
    const copies = Array.from({ length: replicas }, (_, n) => ({
      ...pods[2],
      metadata: { ...pods[2].metadata, name: `j-worker-${n}` },
      spec: { ...pods[2].spec, nodeName: `node-${n}` },
    }));
    const owner = await storeCase({ object: grown, pods: [pods[0], ...copies], events: [] });
    let requests = 0;
    const client = connect({ kubeconfig: env.cluster.kubeconfig, onRequest: () => (requests += 1) });
    expect((await gatherJob(client, PyTorchJob, owner).finally(() => client.close())).pods).toHaveLength(
      replicas + 1,
    );
    return requests;
  };
  expect(await requestsFor(60)).toBe(await requestsFor(20));
});

// `why` looks for the operator's Lease in every namespace, so this test must not see other files' Leases.
describe('with a lapsed Lease', () => {
  const env = useCluster('exclusive');

  test('an administrator learns of NoOperator from a lapsed Lease, unless the job was reconciled since', async () => {
    const owner = await storeCase(caseOf('NoOperator'), ['*'], env);
    const researcher = await env.cluster.kubeconfigFor('researcher');
    // Its status was written just now, so an operator is at work, and the Lease is another installation's.
    expect((await why(owner, env.cluster.kubeconfig)).out).toContain('j: Starting');
    await env.client.patch(PyTorchJob, owner.metadata, {
      type: 'merge',
      body: { metadata: { managedFields: [{}] } },
    });
    expect((await why(owner, env.cluster.kubeconfig)).out).toMatch(/NoOperator[^]*was last renewed/);
    expect((await why(owner, researcher)).out).toContain("the operator's Lease (forbidden)");
  });
});
