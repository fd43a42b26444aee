import { PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import type { Scenario, Target } from './scenario.ts';

export const FULL_SIZE = 1000;

const TARGETS: readonly Target[] = [
  { contender: 'muster', measure: 'seconds', of: 'ratio', atMost: 1.5 },
  { contender: 'muster', measure: 'peakMiB', of: 'highest', atMost: 150 },
];

/** One PyTorchJob, a master and the rest workers, until all its pods and Services exist. */
export function largeJob(replicas: number, namespace = 'bench'): Scenario {
  const container = { name: 'pytorch', image: 'example.invalid/train:1', command: ['python', 'train.py'] };
  const group = (count: number) => ({
    replicas: count,
    restartPolicy: 'OnFailure' as const,
    template: { spec: { containers: [container] } },
  });
  const job: TrainingJob = {
    apiVersion: PyTorchJob.apiVersion,
    kind: PyTorchJob.kind,
    metadata: { namespace, name: 'large' },
    spec: { [PyTorchJob.replicaField]: { Master: group(1), Worker: group(replicas - 1) } },
  };
  // Spelt out, not asked of the planner, so that a planner which forgot a replica would not pass.
  const names = ['large-master-0', ...Array.from({ length: replicas - 1 }, (_, i) => `large-worker-${i}`)];
  return {
    name: 'large-job',
    title: `One PyTorchJob of ${replicas.toLocaleString('en')} replicas, until all pods and Services exist`,
    job,
    wanted: { pods: names, services: names },
    targets: replicas === FULL_SIZE ? TARGETS : [],
  };
}
