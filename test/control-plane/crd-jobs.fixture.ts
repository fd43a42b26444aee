import {
  JAXJob,
  MANAGED_BY_MULTIKUEUE,
  MAX_REPLICAS,
  MPIJob,
  MXJob,
  PaddleJob,
  PyTorchJob,
  TFJob,
  type TrainingJob,
  type TrainingKind,
  trainingKinds,
  XGBoostJob,
} from '@muster/crd-schema';

export interface Case {
  readonly kind: TrainingKind;
  readonly job: TrainingJob & { metadata: { name: string; namespace: string } };
}

type Entry = { containers?: object[]; main?: object; metadata?: object; pod?: object } & Record<
  string,
  unknown
>;

/** A job with a main container in each replica type, unless an entry says otherwise. */
export function job(
  kind: TrainingKind,
  types: Record<string, Entry | null>,
  spec: object = {},
  name = 'j',
): Case {
  const entries = Object.entries(types).map(([type, entry]) => {
    if (entry === null) return [type, null];
    const {
      main,
      containers = [{ name: kind.mainContainer, image: 'i', ...main }],
      metadata,
      pod,
      ...rest
    } = entry;
    return [type, { template: { metadata, spec: { containers, ...pod } }, ...rest }];
  });
  const whole = {
    ...(kind === MXJob && { jobMode: 'MXTrain' }),
    [kind.replicaField]: Object.fromEntries(entries),
    ...spec,
  };
  const metadata = { name, namespace: 'default' };
  return {
    kind,
    job: JSON.parse(JSON.stringify({ apiVersion: kind.apiVersion, kind: kind.kind, metadata, spec: whole })),
  };
}

/** The smallest valid job of a kind. */
export function minimal(kind: TrainingKind, spec: object = {}, entry: Entry = {}, name = 'j'): Case {
  return job(kind, { [kind.replicaTypes[0] ?? '']: { replicas: 1, ...entry } }, spec, name);
}

const Worker = {};
const Master = { replicas: 1 };
const long = (length: number) => 'n'.repeat(length);
const sidecars = (n: number) => Array.from({ length: n }, (_, i) => ({ name: `c${i}`, image: 'i' }));
const roles = (n: number) => Object.fromEntries(Array.from({ length: n }, (_, i) => [`R${i}`, {}]));
const twice = <T>(item: T) => [item, item];
const cpu = {
  type: 'Resource',
  resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 80 } },
};

export const goodJobs: Record<string, Case> = {
  ...Object.fromEntries(trainingKinds.map((kind) => [`the smallest ${kind.kind}`, minimal(kind)])),
  'a TFJob with lower-case and unknown types': job(TFJob, { worker: {}, ps: { replicas: 0 }, Extra: {} }),
  'an elastic PyTorchJob': job(
    PyTorchJob,
    { Worker },
    {
      elasticPolicy: { minReplicas: 1, maxReplicas: 1, rdzvBackend: 'static', rdzvConf: [], metrics: [cpu] },
    },
  ),
  'a PaddleJob with several masters and a range': job(
    PaddleJob,
    { Master: { replicas: 2 } },
    { elasticPolicy: { minReplicas: 1 } },
  ),
  'an MPIJob with a dotted name and no main container': job(
    MPIJob,
    { Launcher: { containers: sidecars(1) } },
    {},
    '1.a',
  ),
  'an MXJob that repeats a variable': minimal(MXJob, {}, { main: { env: twice({ name: 'A' }) } }),
  'a job for MultiKueue': minimal(JAXJob, { runPolicy: { managedBy: MANAGED_BY_MULTIKUEUE } }),
  'empty strings for defaults': minimal(
    TFJob,
    { successPolicy: '' },
    { restartPolicy: '', main: { imagePullPolicy: '' } },
  ),
  'the nulls of a Go client': job(JAXJob, {
    Worker: { replicas: null, metadata: { creationTimestamp: null } },
  }),
  'a null entry': job(TFJob, { Worker, PS: null }),
  'a deadline beyond 32 bits': minimal(JAXJob, { runPolicy: { activeDeadlineSeconds: 2 ** 40 } }),
  'quantities and ports in both forms': minimal(
    JAXJob,
    { runPolicy: { schedulingPolicy: { minResources: { cpu: 2, memory: '1.5Gi' } } } },
    {
      main: {
        resources: { limits: { cpu: '500m', memory: '1e9', 'nvidia.com/gpu': 1 } },
        ports: [{ containerPort: 80 }, { containerPort: 80, protocol: 'UDP' }],
        livenessProbe: { httpGet: { port: 'web' } },
        readinessProbe: { tcpSocket: { port: 80 } },
      },
    },
  ),
  'metadata in an ephemeral volume': minimal(
    JAXJob,
    {},
    {
      pod: {
        volumes: [
          {
            name: 'v',
            ephemeral: {
              volumeClaimTemplate: { metadata: { labels: { a: 'b' }, creationTimestamp: null }, spec: {} },
            },
          },
        ],
      },
    },
  ),
  'Service names of 63 characters': job(JAXJob, { Worker: { replicas: 10 } }, {}, long(54)),
  'a long name for a type with no replicas': job(TFJob, { PS: {}, Evaluator: { replicas: 0 } }, {}, long(58)),
  'the most replicas': job(TFJob, { Chief: {}, Worker: { replicas: MAX_REPLICAS - 1 } }),
  'the most types and containers': job(TFJob, {
    ...roles(7),
    Worker: { containers: [...sidecars(63), { name: 'tensorflow', image: 'i' }] },
  }),
};

/** `serverPath` is the field that the API server names, where it is less exact than validateJob's `path`. */
type Bad = readonly [Case, path: string, serverPath?: string];

const JAX = 'spec.jaxReplicaSpecs[Worker]';
const CONTAINERS = `${JAX}.template.spec.containers`;

const forEveryKind = trainingKinds.flatMap((kind): [string, Bad][] => {
  const map = `spec.${kind.replicaField}`;
  const containers = `${map}[${kind.replicaTypes[0]}].template.spec.containers`;
  return [
    [`${kind.kind}: an empty replica map`, [job(kind, {}), map]],
    [`${kind.kind}: no containers`, [minimal(kind, {}, { containers: [] }), containers]],
    [`${kind.kind}: no image`, [minimal(kind, {}, { main: { image: undefined } }), `${containers}[0].image`]],
    [
      `${kind.kind}: an unknown manager`,
      [minimal(kind, { runPolicy: { managedBy: 'me' } }), 'spec.runPolicy.managedBy'],
    ],
    [`${kind.kind}: a name of 64 characters`, [minimal(kind, {}, {}, long(64)), 'metadata.name']],
  ];
});

/** Jobs that Kubeflow's CRDs store. */
export const badJobs: Record<string, Bad> = {
  ...Object.fromEntries(forEveryKind),
  'no spec': [{ kind: JAXJob, job: { ...minimal(JAXJob).job, spec: undefined } }, 'spec.jaxReplicaSpecs'],
  'a name that starts with a digit': [minimal(JAXJob, {}, {}, '1st'), 'metadata.name'],
  'a Service name of 64 characters': [
    job(JAXJob, { Worker: { replicas: 11 } }, {}, long(54)),
    'metadata.name',
  ],
  'no template': [minimal(JAXJob, {}, { template: undefined }), CONTAINERS],
  'no main container': [minimal(JAXJob, {}, { main: { name: 'other' } }), CONTAINERS],
  'an empty image': [minimal(JAXJob, {}, { main: { image: '' } }), `${CONTAINERS}[0].image`],
  'negative replicas': [job(TFJob, { PS: { replicas: -1 } }), 'spec.tfReplicaSpecs[PS].replicas'],
  'too many replicas': [job(TFJob, { Chief: {}, Worker: { replicas: MAX_REPLICAS } }), 'spec.tfReplicaSpecs'],
  'restartPolicy: never': [minimal(JAXJob, {}, { restartPolicy: 'never' }), `${JAX}.restartPolicy`],
  'cleanPodPolicy: none': [
    minimal(JAXJob, { runPolicy: { cleanPodPolicy: 'none' } }),
    'spec.runPolicy.cleanPodPolicy',
  ],
  'a negative backoffLimit': [
    minimal(JAXJob, { runPolicy: { backoffLimit: -1 } }),
    'spec.runPolicy.backoffLimit',
  ],
  'an unknown type': [
    job(JAXJob, { Worker, Master }),
    'spec.jaxReplicaSpecs[Master]',
    'spec.jaxReplicaSpecs',
  ],
  'a type in the wrong case': [
    job(PyTorchJob, { worker: {} }),
    'spec.pytorchReplicaSpecs[worker]',
    'spec.pytorchReplicaSpecs',
  ],
  'a type that cannot be in a name': [
    job(TFJob, { my_role: {} }),
    'spec.tfReplicaSpecs[my_role]',
    'spec.tfReplicaSpecs',
  ],
  'worker beside Worker': [job(TFJob, { worker: {}, Worker }), 'spec.tfReplicaSpecs'],
  'Chief beside Master': [job(TFJob, { Chief: {}, Master }), 'spec.tfReplicaSpecs'],
  'an unknown successPolicy': [minimal(TFJob, { successPolicy: 'allworkers' }), 'spec.successPolicy'],
  'two PyTorch masters': [
    job(PyTorchJob, { Master: { replicas: 2 } }),
    'spec.pytorchReplicaSpecs[Master].replicas',
  ],
  'a PyTorch master without replicas': [
    job(PyTorchJob, { Master: {} }),
    'spec.pytorchReplicaSpecs[Master].replicas',
  ],
  'zero PyTorch workers': [
    job(PyTorchJob, { Master, Worker: { replicas: 0 } }),
    'spec.pytorchReplicaSpecs[Worker].replicas',
  ],
  'elastic PyTorch without workers': [
    job(PyTorchJob, { Master }, { elasticPolicy: {} }),
    'spec.pytorchReplicaSpecs[Worker]',
  ],
  'both process counts': [
    job(PyTorchJob, { Worker }, { nprocPerNode: '2', elasticPolicy: { nProcPerNode: 2 } }),
    'spec.elasticPolicy.nProcPerNode',
  ],
  'a PyTorch range upside down': [
    job(PyTorchJob, { Worker }, { elasticPolicy: { minReplicas: 3, maxReplicas: 2 } }),
    'spec.elasticPolicy.minReplicas',
  ],
  'a Paddle range upside down': [
    job(PaddleJob, { Worker }, { elasticPolicy: { minReplicas: 3, maxReplicas: 2 } }),
    'spec.elasticPolicy.minReplicas',
  ],
  'elastic Paddle without workers': [
    job(PaddleJob, { Master }, { elasticPolicy: {} }),
    'spec.paddleReplicaSpecs[Worker]',
  ],
  'no XGBoost master': [job(XGBoostJob, { Worker }), 'spec.xgbReplicaSpecs[Master]'],
  'two XGBoost masters': [
    job(XGBoostJob, { Master: { replicas: 2 } }),
    'spec.xgbReplicaSpecs[Master].replicas',
  ],
  'no launcher': [job(MPIJob, { Worker }), 'spec.mpiReplicaSpecs[Launcher]'],
  'two launchers': [job(MPIJob, { Launcher: { replicas: 2 } }), 'spec.mpiReplicaSpecs[Launcher].replicas'],
  'a nameless MPI container': [
    minimal(MPIJob, {}, { main: { name: '' } }),
    'spec.mpiReplicaSpecs[Launcher].template.spec.containers[0].name',
  ],
  'an unknown MPI cleanPodPolicy': [minimal(MPIJob, { cleanPodPolicy: 'all' }), 'spec.cleanPodPolicy'],
  'an unknown jobMode': [minimal(MXJob, { jobMode: 'Train' }), 'spec.jobMode'],
};

/** Jobs that Kubeflow's CRDs refuse too, or that are past the bounds which our rules need. */
export const malformedJobs: Record<string, Bad> = {
  'no replica map': [minimal(JAXJob, { jaxReplicaSpecs: undefined }), 'spec.jaxReplicaSpecs'],
  'no jobMode': [minimal(MXJob, { jobMode: undefined }), 'spec.jobMode'],
  'a typo in the spec': [minimal(JAXJob, { runPolcy: {} }), 'spec.runPolcy'],
  'a typo in a container': [minimal(JAXJob, {}, { main: { comand: ['x'] } }), `${CONTAINERS}[0].comand`],
  'replicas in quotes': [minimal(JAXJob, {}, { replicas: '2' }), `${JAX}.replicas`],
  'a number for a variable': [
    minimal(JAXJob, {}, { main: { env: [{ name: 'A', value: 1 }] } }),
    `${CONTAINERS}[0].env[0].value`,
  ],
  'a repeated port': [
    minimal(JAXJob, {}, { main: { ports: [{ containerPort: 1 }, { containerPort: 1, protocol: 'TCP' }] } }),
    `${CONTAINERS}[0].ports[1]`,
  ],
  'a bad quantity': [
    minimal(JAXJob, {}, { main: { resources: { limits: { memory: '4GB' } } } }),
    `${CONTAINERS}[0].resources.limits[memory]`,
  ],
  'a bare fraction': [
    minimal(JAXJob, {}, { main: { resources: { limits: { cpu: 0.5 } } } }),
    `${CONTAINERS}[0].resources.limits[cpu]`,
  ],
  'nine types': [job(TFJob, roles(9)), 'spec.tfReplicaSpecs'],
  '65 containers': [
    minimal(JAXJob, {}, { containers: [...sidecars(64), { name: 'jax', image: 'i' }] }),
    CONTAINERS,
  ],
};
