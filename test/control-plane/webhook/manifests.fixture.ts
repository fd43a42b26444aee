import {
  RemoteShuffleService,
  SERVER_CONTAINER,
  SERVER_LABEL,
  ServerAnnotation,
  type TrainingKind,
} from '@muster/crd-schema';
import type { KubeObject, Resource } from '@muster/kube-client';

export type Manifest = KubeObject & { readonly spec?: Record<string, unknown> };

export const Services: Resource<Manifest> = RemoteShuffleService;

const role = { image: 'uniffle', xmxSize: '1G', configDir: '/conf' };

export function service(
  namespace: string,
  { coordinator = {}, shuffleServer = {}, metadata = {} }: Record<string, object> = {},
): Manifest {
  return {
    metadata: { namespace, name: 'demo', ...metadata },
    spec: {
      configMapName: 'conf',
      coordinator: { ...role, ...coordinator },
      shuffleServer: { ...role, upgradeStrategy: { type: 'FullUpgrade' }, ...shuffleServer },
    },
  };
}

export const serverTemplate = (nodeName: string) => ({
  metadata: { labels: { [SERVER_LABEL]: 'true' }, annotations: { [ServerAnnotation.serviceName]: 'demo' } },
  spec: { nodeName, containers: [{ name: SERVER_CONTAINER, image: 'uniffle' }] },
});

const TYPES: Record<string, string[]> = { MPIJob: ['Launcher', 'Worker'], XGBoostJob: ['Master'] };

/** With an empty `image` it is invalid. */
export function job(kind: TrainingKind, namespace: string, image = 'trainer'): Manifest {
  const replicas = { replicas: 1, template: { spec: { containers: [{ name: kind.mainContainer, image }] } } };
  const types = TYPES[kind.kind] ?? ['Worker'];
  return {
    metadata: { namespace, name: 'job' },
    spec: {
      ...(kind.kind === 'MXJob' && { jobMode: 'MXTrain' }),
      [kind.replicaField]: Object.fromEntries(types.map((type) => [type, replicas])),
    },
  };
}
