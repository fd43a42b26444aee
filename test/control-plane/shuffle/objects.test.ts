import { beforeAll, expect, it } from '@jest/globals';
import { RemoteShuffleService } from '@muster/crd-schema';
import {
  ConfigMaps,
  Deployments,
  HorizontalPodAutoscalers,
  type Resource,
  ServiceAccounts,
  Services,
  StatefulSets,
} from '@muster/kube-client';
import { eventually, type Operator, startOperator } from '@muster/local-cluster';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { useCluster } from '../clusters/use-cluster.fixture.ts';
import { waitUntilIdle, scrape } from '../training/metrics.fixture.ts';

// This control plane runs no built-in controller, so every change to a child is the operator's or the API server's.
const env = useCluster('exclusive');

interface Child {
  kind: string;
  metadata: ObjectMeta;
  spec?: { template?: PodTemplateSpec; [field: string]: unknown };
}

const CHILD_KINDS: Resource<Child>[] = [
  StatefulSets,
  Deployments,
  Services,
  HorizontalPodAutoscalers,
  ServiceAccounts,
  ConfigMaps,
];
const probe = { httpGet: { port: 80 }, initialDelaySeconds: 0 };

/** Many fields that the API server defaults, normalises or drops. */
const elaborate = {
  securityContext: { runAsUser: 0, fsGroup: 1000 },
  logHostPath: '/logs',
  hostPathMounts: { '/logs': '/rss/logs', '/disk/a': '/data 1', '/disk/b': '/data2' },
  resources: { requests: { cpu: '0.5', memory: '1024Mi' }, limits: { cpu: 2 } },
  nodeSelector: { removed: 'later' },
  labels: { removed: 'later' },
  tolerations: [{ key: 'removed', operator: 'Exists', value: '' }],
  ports: [{ containerPort: 17000, name: 'removed' }],
  env: [
    { name: 'removed', value: '' },
    { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    { name: 'CPU', valueFrom: { resourceFieldRef: { resource: 'limits.cpu' } } },
  ],
  volumes: [
    { name: 'removed' },
    { name: 'scratch', emptyDir: { sizeLimit: '0.5Gi' } },
    { name: 'keys', secret: { secretName: 'keys' } },
    { name: 'node', hostPath: { path: '/etc/node' } },
    { name: 'token', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } },
    {
      name: 'claim',
      ephemeral: {
        volumeClaimTemplate: {
          spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1000M' } } },
        },
      },
    },
  ],
  volumeMounts: [{ name: 'scratch', mountPath: '/removed', readOnly: false }],
  sidecarContainers: [
    { name: 'removed', image: 'shipper', livenessProbe: probe, stdin: false, args: [] },
    { name: 'tagged', image: 'shipper:1', readinessProbe: { grpc: { port: 81 } } },
  ],
};
const autoscaler = {
  enable: true,
  hpaSpec: {
    maxReplicas: 4,
    metrics: [
      {
        type: 'Pods',
        pods: { metric: { name: 'removed' }, target: { type: 'AverageValue', averageValue: '0.5' } },
      },
    ],
    behavior: { scaleDown: { stabilizationWindowSeconds: 600 } },
  },
};

let operator: Operator;
let touches = 0;

const kubectl = (args: string[], input?: object) =>
  env.cluster.kubectl(args, { input: input && JSON.stringify(input) });
const start = async () =>
  void (operator = await startOperator(env.cluster, {
    app: 'rss-operator',
    args: [`--namespace=${env.namespace}`, '--leader-election=false'],
  }));

async function apply(name: string, coordinator: object, shuffleServer: object, annotations?: object) {
  const role = { image: 'uniffle:1', xmxSize: '1G', configDir: '/conf' };
  const { apiVersion, kind } = RemoteShuffleService;
  const spec = {
    configMapName: name,
    coordinator: { ...role, ...coordinator },
    shuffleServer: { ...role, upgradeStrategy: { type: 'FullUpgrade' }, ...shuffleServer },
  };
  await kubectl(['apply', '-f-'], { apiVersion, kind, metadata: { name, annotations }, spec });
}

async function create(name: string, ...rest: [object, object, object?]) {
  await kubectl([
    'create',
    'configmap',
    name,
    ...['coordinator.conf', 'server.conf', 'log4j2.xml'].map((key) => `--from-literal=${key}=a=1`),
  ]);
  await apply(name, ...rest);
  await eventually(async () => expect(await childOf(name, 'StatefulSet')).toBeDefined());
}

async function childrenOf(name: string): Promise<Child[]> {
  const lists = await Promise.all(
    CHILD_KINDS.map((kind) => env.client.list(kind, { namespace: env.namespace })),
  );
  return lists.flat().filter(({ metadata }) => metadata.ownerReferences?.[0]?.name === name);
}
const childOf = async (name: string, kind: string) =>
  (await childrenOf(name)).find((child) => child.kind === kind);

/** Counts requests, since a patch that changes nothing leaves no trace on its object. */
async function expectNoWrites(name: string) {
  const writesAfterReconcile = async () => {
    const before = await waitUntilIdle(operator);
    const body = { metadata: { labels: { touched: String(touches++) } } };
    await env.client.patch(RemoteShuffleService, { namespace: env.namespace, name }, { type: 'merge', body });
    await waitUntilIdle(operator, before);
    const metric = await scrape(operator);
    return ['POST', 'PATCH', 'PUT', 'DELETE'].map((method) =>
      metric('rest_client_requests_total', { method }),
    );
  };
  // Events are sent some time after the writes that they report, so the first comparisons may differ. If every
  // reconcile writes, they always differ, and the wait fails.
  await eventually(async () => expect(await writesAfterReconcile()).toEqual(await writesAfterReconcile()));
}

beforeAll(async () => {
  env.onClose(() => operator?.kill());
  await start();
});

it("never rewrites an object for the API server's defaults and spelling", async () => {
  const claims = [
    {
      volumeNameTemplate: 'data',
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '2048Mi' } } },
    },
  ];
  const coordinator = {
    ...elaborate,
    rpcNodePort: [30001, 0],
    httpNodePort: [30002, 0],
    nodePortServiceAnnotations: [{ a: 'b' }],
  };
  await create('still', coordinator, { ...elaborate, autoscaler, volumeClaimTemplates: claims });
  await expectNoWrites('still');
  const children = await childrenOf('still');
  expect(children).toHaveLength(11);
  expect(
    children.filter(
      ({ metadata }) => metadata.annotations?.['muster/written'] ?? (metadata.generation ?? 1) > 1,
    ),
  ).toEqual([]);
  expect(await kubectl(['get', 'rss', 'still', '-o', 'jsonpath={.status}'])).not.toContain('ImmutableField');
});

it('stops writing a template that is not stored as it was sent', async () => {
  // Kubernetes 1.34 drops this field, and so does a later one without its feature gate.
  const patch = 'spec: {schedulingGroup: {podGroupName: gang}}';
  await create(
    'dropped',
    {},
    {},
    { 'muster/coordinator-pod-patch': patch, 'muster/server-pod-patch': patch },
  );
  await expectNoWrites('dropped');
  expect(JSON.stringify(await childrenOf('dropped'))).not.toContain('gang');

  await kubectl(['set', 'image', 'statefulset/rss-shuffle-server-dropped', '*=edited']);
  await eventually(async () =>
    expect(JSON.stringify(await childOf('dropped', 'StatefulSet'))).not.toContain('edited'),
  );
  await expectNoWrites('dropped');
});

it("takes over unlabelled objects without touching the servers' spec, and later removes what leaves the spec", async () => {
  const annotated = {
    headlessServiceAnnotations: [{ removed: 'later' }],
    rpcNodePort: [30011, 30012, 30013],
    httpNodePort: [30021, 30022, 30023],
  };
  await create('old', { ...elaborate, ...annotated, count: 3 }, { ...elaborate, autoscaler });
  await expectNoWrites('old');
  await operator.kill();

  const items = (await childrenOf('old')).map(asTheGoOperatorMadeIt);
  await kubectl(['delete', '--wait=false', '-f-'], { apiVersion: 'v1', kind: 'List', items });
  await kubectl(['create', '-f-'], { apiVersion: 'v1', kind: 'List', items });
  await kubectl(['annotate', 'rss', 'old', 'muster/record-']);
  await kubectl(['annotate', 'service', 'rss-coordinator-old-0-headless', 'theirs=stays']);
  await apply(
    'old',
    { ...elaborate, headlessServiceAnnotations: annotated.headlessServiceAnnotations },
    { ...elaborate, autoscaler },
  );
  const before = await childOf('old', 'StatefulSet');

  await start();
  await eventually(async () => {
    const labels = (await childrenOf('old')).map(({ metadata }) => metadata.labels?.['muster/managed-by']);
    expect(labels).toEqual(Array(9).fill('rss-operator'));
  });
  await expectNoWrites('old');
  expect(await childOf('old', 'StatefulSet')).toMatchObject({
    metadata: { uid: before?.metadata.uid, generation: 1 },
  });
  expect((await childOf('old', 'Deployment'))?.spec?.template?.metadata?.annotations).toEqual({
    'muster/exclude-file': '/config/exclude_nodes',
  });

  await apply('old', {}, { sync: true, autoscaler: { enable: true, hpaSpec: { maxReplicas: 4 } } });
  await eventually(async () =>
    expect(JSON.stringify(await childrenOf('old'))).not.toMatch(
      /removed|preStop|fsGroup|init-data-dir|scaleDown|"limits"/,
    ),
  );
  expect((await childOf('old', 'Service'))?.metadata.annotations).toEqual({ theirs: 'stays' });
  await expectNoWrites('old');
});

function asTheGoOperatorMadeIt(child: Child): Child {
  const { name, ownerReferences } = child.metadata;
  const theirs = (map: object = {}) =>
    Object.fromEntries(Object.entries(map).filter(([key]) => !key.startsWith('muster/')));
  const { template, strategy, minReadySeconds, ...spec } = child.spec ?? {};
  template?.spec?.volumes?.reverse();
  return {
    ...child,
    metadata: {
      name,
      ownerReferences,
      labels: theirs(child.metadata.labels),
      annotations: theirs(child.metadata.annotations),
    },
    spec: child.spec && {
      ...spec,
      template: template && {
        ...template,
        metadata: { ...template.metadata, annotations: theirs(template.metadata?.annotations) },
      },
    },
  };
}
