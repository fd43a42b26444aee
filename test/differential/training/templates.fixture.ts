import type { TrainingKind } from '@muster/crd-schema';
import type { Container, ContainerPort, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type { Dice } from '../compare/dice.fixture.ts';

export const PRIORITIES: Readonly<Record<string, number>> = { low: 10, high: 1000 };

/** A pod template that often sets what the operators also set, to see who wins. */
export function generateTemplate(dice: Dice, kind: TrainingKind, job: string): PodTemplateSpec {
  const main = container(dice, kind.mainContainer, ports(dice, kind));
  const sidecar = dice.chance(0.3) && container(dice, 'sidecar', dice.maybe(0.5, [{ containerPort: 9100 }]));
  return {
    metadata: dice.maybe(0.5, {
      name: dice.maybe(0.1, 'ignored'),
      namespace: dice.maybe(0.1, 'elsewhere'),
      labels: dice.maybe<Record<string, string>>(
        0.6,
        { team: 'vision' },
        { app: 'mine', 'training.kubeflow.org/replica-type': 'other' },
        { 'training.kubeflow.org/job-name': 'other' },
      ),
      annotations: dice.maybe(0.6, { 'sidecar.istio.io/inject': 'false', note: 'a <b> & "c" é' }),
      finalizers: dice.maybe(0.1, ['example.com/keep']),
    }),
    spec: {
      containers: sidecar
        ? dice
            .pick([
              [main, sidecar],
              [sidecar, main],
            ])
            .slice()
        : [main],
      initContainers: dice.maybe(0.3, [container(dice, 'prepare')]),
      volumes: [{ name: 'scratch', emptyDir: dice.pick([{}, { medium: 'Memory', sizeLimit: '1Gi' }]) }],
      restartPolicy: dice.maybe(0.1, 'Always', 'Never', 'OnFailure'),
      schedulerName: dice.maybe(0.1, 'other-scheduler', 'volcano'),
      priorityClassName: dice.maybe(0.2, ...Object.keys(PRIORITIES)),
      serviceAccountName: dice.maybe(0.15, `${job}-account`),
      nodeSelector: dice.maybe(0.15, { pool: 'gpu' }),
      tolerations: dice.maybe(0.15, [{ key: 'gpu', operator: 'Exists', effect: 'NoSchedule' }]),
      hostNetwork: dice.maybe(0.05, true),
      hostname: dice.maybe(0.05, 'fixed'),
      subdomain: dice.maybe(0.05, 'peers'),
      terminationGracePeriodSeconds: dice.maybe(0.1, 5, 600),
      securityContext: dice.maybe(0.1, { runAsUser: 1000, fsGroup: 0 }),
    },
  };
}

function container(dice: Dice, name: string, declared?: ContainerPort[]): Container {
  return {
    name,
    image: dice.pick(['example.com/train:1', 'example.com/train']),
    command: dice.maybe(0.5, ['python', 'train.py']),
    args: dice.maybe(0.4, ['--rank=$(RANK)']),
    ports: declared,
    env: dice.maybe<Container['env']>(
      0.5,
      [{ name: 'EPOCHS', value: '3' }],
      [{ name: 'NODE', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }],
      ['MASTER_PORT', 'TF_CONFIG', 'PYTHONUNBUFFERED'].map((name) => ({ name, value: '0' })),
      ['I_MPI_HYDRA_BOOTSTRAP', 'NVIDIA_VISIBLE_DEVICES'].map((name) => ({ name, value: 'mine' })),
      [{ name: 'I_MPI_HYDRA_BOOTSTRAP_EXEC', value: '/bin/ssh' }],
    ),
    resources: dice.maybe<Container['resources']>(
      0.6,
      { requests: { cpu: '250m', memory: '1Gi' } },
      { requests: { cpu: '1.5', memory: '512Mi' }, limits: { cpu: '2', memory: '1Gi' } },
      { limits: { cpu: '2', 'nvidia.com/gpu': '1' } },
      { requests: { cpu: '1' }, limits: { 'amd.com/gpu': '2' } },
    ),
    volumeMounts: dice.maybe(0.3, [{ name: 'scratch', mountPath: '/scratch' }]),
  };
}

function ports(dice: Dice, { port: { name, number } }: TrainingKind): ContainerPort[] | undefined {
  const own = { name, containerPort: dice.int(3000, 4000) };
  const metrics = { name: 'metrics', containerPort: 8080 };
  // The Go operator makes no Service of these, and so gets no further.
  if (dice.chance(0.02))
    return dice.pick([[{ containerPort: 8080 }], [{ name: 'alias', containerPort: number }]]).slice();
  return dice.maybe<ContainerPort[]>(
    0.5,
    [own],
    [own],
    [metrics],
    [metrics, own, { name: 'board', containerPort: 6006 }],
    [own, { name: 'gossip', containerPort: 7946, protocol: 'UDP' }],
  );
}
