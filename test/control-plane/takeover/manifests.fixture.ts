import { defineResource } from '@muster/kube-client';
import { parseManifests, renderManifests } from '@muster/manifests';

export const ShuffleServices = defineResource(
  'uniffle.apache.org/v1alpha1',
  'RemoteShuffleService',
  'remoteshuffleservices',
);

export function deployment(namespace, name, replicas, podLabels, container) {
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace, name },
    spec: {
      replicas,
      selector: { matchLabels: podLabels },
      template: { metadata: { labels: podLabels }, spec: { containers: [{ name: 'main', ...container }] } },
    },
  };
}

/** Takeover recognises the first by its pods' label, and the others by their images. */
export const goDeployments = () => [
  deployment(
    'go',
    'kubeflow',
    2,
    { 'control-plane': 'kubeflow-training-operator' },
    {
      image: 'mirror/operator:1',
      command: ['/manager', '--pytorch-init-container-image=mirror/alpine'],
    },
  ),
  deployment('go', 'controller', 1, { is: 'controller' }, { image: 'mirror:5000/rss-controller:0.10.0' }),
  deployment('go', 'webhook', 1, { is: 'webhook' }, { image: 'mirror/rss-webhook' }),
];

/** Like the Go programs' own, these webhook configurations fail closed and match every write. */
export function goConfigurations(url, ca) {
  const hook = (name, apiGroups, resources, operations, more = {}) => ({
    name,
    clientConfig: { url, caBundle: Buffer.from(ca).toString('base64') },
    rules: [{ apiGroups, apiVersions: ['*'], resources, operations }],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    ...more,
  });
  const services = hook(
    'webhook.for.rss',
    ['uniffle.apache.org'],
    ['remoteshuffleservices'],
    ['CREATE', 'UPDATE'],
  );
  const servers = hook('webhook.for.shuffle.server', [''], ['pods'], ['DELETE'], {
    objectSelector: { matchLabels: { 'uniffle.apache.org/shuffle-server': 'true' } },
  });
  const jobs = hook('jobs.kubeflow.org', ['kubeflow.org'], ['*'], ['CREATE', 'UPDATE']);
  return [
    ['Validating', 'validator.training-operator.kubeflow.org', [jobs]],
    ['Validating', 'rss-webhook', [servers, services]],
    ['Mutating', 'rss-webhook', [services]],
  ].map(([type, name, webhooks]) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: `${type}WebhookConfiguration`,
    metadata: { name, labels: { from: 'go' } },
    webhooks,
  }));
}

export function shuffleManifests() {
  const role = { image: 'uniffle:1', xmxSize: '1g', configDir: '/conf', hostNetwork: false };
  return [
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace: 'team', name: 'conf' },
      data: { 'coordinator.conf': '', 'server.conf': '', 'log4j2.xml': '<Configuration/>' },
    },
    {
      apiVersion: ShuffleServices.apiVersion,
      kind: ShuffleServices.kind,
      metadata: { namespace: 'team', name: 's', finalizers: ['WaitingShuffleServer'] },
      spec: {
        configMapName: 'conf',
        coordinator: { ...role, count: 2 },
        shuffleServer: { ...role, replicas: 2, upgradeStrategy: { type: 'FullUpgrade' } },
      },
    },
  ];
}

/** A stored workload's children as the Go operators create them: without Muster's labels and annotations. The tests in
 * test/takeover check the same with the real Go programs. */
export function childrenOf({ status, ...owner }) {
  const manifests = parseManifests(Buffer.from(JSON.stringify(owner)), 'owner.json');
  const objects = [...renderManifests(manifests)].flatMap((rendering) => rendering.objects);
  const isOurs = (key) => key.startsWith('muster/') || key === 'minReadySeconds';
  return JSON.parse(JSON.stringify(objects, (key, value) => (isOurs(key) ? undefined : value)));
}
