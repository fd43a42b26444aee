import {
  type PyTorchJobSpec,
  RECORD_ANNOTATION,
  type TrainingJob,
  type TrainingRecord,
  trainingRecord,
} from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Container } from '@muster/kubernetes-api/core/v1';

export const shell = (script: string, more: Partial<Container> = {}): Container => ({
  name: 'pytorch',
  image: 'busybox',
  command: ['sh', '-c', script],
  ...more,
});

/** A master and, if it is given containers, one worker. Neither is restarted by the kubelet. */
export function busyboxJob(
  name: string,
  annotations: Record<string, string>,
  master: Container[],
  worker?: Container[],
): TrainingJob<PyTorchJobSpec> {
  const replica = (containers: Container[]) => ({
    replicas: 1,
    restartPolicy: 'Never' as const,
    template: { spec: { terminationGracePeriodSeconds: 1, containers } },
  });
  return {
    apiVersion: 'kubeflow.org/v1',
    kind: 'PyTorchJob',
    metadata: { name, namespace: 'default', annotations },
    spec: { pytorchReplicaSpecs: { Master: replica(master), ...(worker && { Worker: replica(worker) }) } },
  };
}

export function recordOf({ metadata }: Stored<TrainingJob>): TrainingRecord {
  const parsed = trainingRecord.parse(metadata.annotations?.[RECORD_ANNOTATION], metadata.uid);
  if (parsed.kind === 'damaged') throw new Error(parsed.problem);
  return parsed.kind === 'valid' ? parsed.record : trainingRecord.empty(metadata.uid);
}
