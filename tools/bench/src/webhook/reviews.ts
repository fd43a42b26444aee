import { RemoteShuffleService, SERVER_CONTAINER, SERVER_LABEL, ServerAnnotation } from '@muster/crd-schema';
import { type KubeClient, type KubeObject, Nodes, Pods, type Resource } from '@muster/kube-client';
import { jobOf } from '../work/jobs.ts';
import { Jobs } from '../work/writes.ts';

/** One request, which every contender is sent over and over. */
export interface ReviewCase {
  readonly name: string;
  readonly title: string;
  readonly path: string;
  readonly body: string;
  /** Words that the webhook's answer must have, so that a quick wrong answer cannot pass. */
  readonly expected: string;
}

type Manifest = KubeObject & { readonly spec: object };

const ShuffleServices: Resource<Manifest> = RemoteShuffleService;
const namespace = 'default';

/** The objects in the reviews have been through the API server, so they have its defaults and managed fields. */
export async function prepareReviews(client: KubeClient): Promise<ReviewCase[]> {
  const job = await client.create(Jobs, jobOf({ name: 'large', replicas: 8, namespace }), { dryRun: true });
  const service = await client.create(ShuffleServices, shuffleService());
  const pod = await runningServer(client);
  const allowed = '"allowed":true';
  return [
    {
      name: 'webhook-training',
      title: 'Validating a PyTorchJob',
      path: '/validate-kubeflow-org-v1-pytorchjob',
      body: review('CREATE', { object: job }),
      expected: allowed,
    },
    {
      name: 'webhook-shuffle-service',
      title: 'Validating a RemoteShuffleService',
      path: '/validate/rss',
      body: review('CREATE', { object: service }),
      expected: allowed,
    },
    {
      name: 'webhook-refused-deletion',
      title: "Refusing a shuffle server's deletion",
      path: '/validate/pod',
      body: review('DELETE', { oldObject: pod, options: { propagationPolicy: 'Background' } }),
      expected: 'may hold data',
    },
  ];
}

function review(operation: string, fields: object): string {
  const userInfo = { username: 'admin', groups: ['system:authenticated'] };
  const request = { uid: 'bench', namespace, operation, userInfo, dryRun: false, ...fields };
  return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
}

function shuffleService(): Manifest {
  const role = { image: 'example.invalid/uniffle:1', xmxSize: '8G', configDir: '/rss/conf' };
  const disks = Array.from({ length: 12 }, (_, index) => [`/mnt/disk${index}`, `/data${index}`]);
  const shuffleServer = {
    ...role,
    replicas: 3,
    upgradeStrategy: { type: 'FullUpgrade' },
    securityContext: { runAsUser: 1000, fsGroup: 1000 },
    resources: { requests: { cpu: '4', memory: '10Gi' } },
    hostPathMounts: Object.fromEntries(disks),
  };
  return {
    metadata: { namespace, name: 'bench' },
    spec: { configMapName: 'conf', coordinator: role, shuffleServer },
  };
}

async function runningServer(client: KubeClient) {
  await client.create(Nodes, { metadata: { name: 'node' } });
  const container = { name: SERVER_CONTAINER, image: 'example.invalid/uniffle:1' };
  const { metadata } = await client.create(Pods, {
    metadata: {
      namespace,
      name: 'rss-shuffle-server-bench-0',
      labels: { [SERVER_LABEL]: 'true' },
      // The webhook sets the drain annotation at its first refusal. Setting it here keeps that write out of the timing.
      annotations: { [ServerAnnotation.serviceName]: 'bench', [ServerAnnotation.drain]: 'true' },
    },
    spec: { nodeName: 'node', containers: [container] },
  });
  const running = { ...container, imageID: '', ready: true, restartCount: 0, state: { running: {} } };
  const body = { status: { phase: 'Running', containerStatuses: [running] } };
  return client.patch(Pods, metadata, { type: 'merge', body }, { subresource: 'status' });
}
