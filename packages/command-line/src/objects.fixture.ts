import { PyTorchJob } from '@muster/crd-schema';
import type { ContainerState } from '@muster/kubernetes-api/core/v1';
import { type JobWorkload, workloadOf } from './cluster/workload.ts';

const LABEL = 'training.kubeflow.org/';

export function jobOf(workers: number, state: string, record?: object | string) {
  const text =
    typeof record === 'string' ? record : JSON.stringify({ version: 1, uid: 'job', revision: 1, ...record });
  const annotations = record === undefined ? {} : { 'muster/record': text };
  const object = {
    metadata: { name: 'mnist', namespace: 'lab', uid: 'job', resourceVersion: '1', annotations },
    spec: { pytorchReplicaSpecs: { Master: { replicas: 1 }, Worker: { replicas: workers } } },
    status: { conditions: [{ type: state, status: 'True' }], startTime: '2026-03-01T10:00:00Z' },
  };
  return workloadOf(PyTorchJob, object) as JobWorkload;
}

export function podOf(
  type: string,
  index: number,
  state: ContainerState = { running: {} },
  uid = `${type}${index}`,
) {
  return {
    metadata: {
      name: `mnist-${type}-${index}`,
      namespace: 'lab',
      uid,
      resourceVersion: '1',
      labels: { [`${LABEL}replica-type`]: type, [`${LABEL}replica-index`]: `${index}` },
      ownerReferences: [
        { apiVersion: 'kubeflow.org/v1', kind: 'PyTorchJob', name: 'mnist', uid: 'job', controller: true },
      ],
    },
    spec: { nodeName: `node-${index >> 3}`, containers: [{ name: 'proxy' }, { name: 'pytorch' }] },
    status: {
      phase: 'Running',
      containerStatuses: [{ name: 'pytorch', image: '', imageID: '', ready: true, restartCount: 0, state }],
    },
  };
}

/** A pod that restarts in place. With `restarts`, its container has crashed that often and runs again. */
export function wrappedPodOf(
  type: string,
  index: number,
  instruction: object,
  restarts = 0,
  earlier = restarts,
) {
  const pod = podOf(type, index);
  const annotations = {
    'muster/wrapper-instruction': JSON.stringify(instruction),
    'muster/earlier-crashes': `${earlier}`,
  };
  const volumeMounts = [{ name: 'muster-wrapper', mountPath: '/.muster/wrapper' }];
  const lastState = restarts > 0 ? { terminated: { exitCode: 1, reason: 'Error' } } : {};
  const containerStatuses = pod.status.containerStatuses.map((each) => ({
    ...each,
    restartCount: restarts,
    lastState,
  }));
  return {
    metadata: { ...pod.metadata, annotations },
    spec: {
      ...pod.spec,
      restartPolicy: 'OnFailure',
      containers: [{ name: 'proxy' }, { name: 'pytorch', volumeMounts }],
    },
    status: { ...pod.status, containerStatuses },
  };
}
