import { confText, QUICK_CONF } from '@muster/uniffle-stand-in';

export const NAMESPACE = 'team';
export const UNIFFLE_IMAGE = 'uniffle:1';

const KINDS = {
  PyTorchJob: { field: 'pytorchReplicaSpecs', container: 'pytorch', types: ['Master', 'Worker'] },
  TFJob: { field: 'tfReplicaSpecs', container: 'tensorflow', types: ['PS', 'Worker'] },
  XGBoostJob: { field: 'xgbReplicaSpecs', container: 'xgboost', types: ['Master', 'Worker'] },
  PaddleJob: { field: 'paddleReplicaSpecs', container: 'paddle', types: ['Worker'] },
  JAXJob: { field: 'jaxReplicaSpecs', container: 'jax', types: ['Worker'] },
  MPIJob: { field: 'mpiReplicaSpecs', container: 'mpi', types: ['Launcher', 'Worker'] },
} as const;

export type Kind = keyof typeof KINDS;
export const EVERY_KIND = Object.keys(KINDS) as Kind[];

/** One replica of each type. They succeed once the folder `signalFolder` has a file with the job's name. */
export function jobOf(kind: Kind, name: string, signalFolder: string, more: object = {}): object {
  const { field, container, types } = KINDS[kind];
  const command = ['sh', '-c', 'until [ -e "$0" ]; do sleep 2; done', `${signalFolder}/${name}`];
  const spec = {
    terminationGracePeriodSeconds: 1,
    containers: [{ name: container, image: 'busybox:1', command }],
  };
  const replica = { replicas: 1, restartPolicy: 'Never', template: { spec } };
  return {
    apiVersion: 'kubeflow.org/v1',
    kind,
    metadata: { namespace: NAMESPACE, name },
    spec: { [field]: Object.fromEntries(types.map((type) => [type, replica])), ...more },
  };
}

export const COORDINATORS = ['rss-coordinator-rss-0', 'rss-coordinator-rss-1'];

export function shuffleService(): object[] {
  const role = {
    image: UNIFFLE_IMAGE,
    xmxSize: '512m',
    configDir: '/data/rssadmin/rss/conf',
    hostNetwork: false,
  };
  return [
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace: NAMESPACE, name: 'conf' },
      data: {
        'coordinator.conf': confText(QUICK_CONF.coordinator),
        'server.conf': confText(QUICK_CONF.server),
        'log4j2.xml': '<Configuration/>',
      },
    },
    {
      apiVersion: 'uniffle.apache.org/v1alpha1',
      kind: 'RemoteShuffleService',
      metadata: { namespace: NAMESPACE, name: 'rss' },
      spec: {
        configMapName: 'conf',
        coordinator: { ...role, count: 2, rpcNodePort: [30001, 30011], httpNodePort: [30002, 30012] },
        shuffleServer: { ...role, replicas: 2, upgradeStrategy: { type: 'FullUpgrade' } },
      },
    },
  ];
}
