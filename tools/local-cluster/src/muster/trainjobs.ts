import { fileURLToPath } from 'node:url';
import type { Cluster, StartOptions } from '../cluster.ts';
import { installFromPyPI } from '../install/pypi.ts';

/** The chart's training runtimes, which are plain manifests. */
export const RUNTIMES_FOLDER = fileURLToPath(new URL('../../../chart/files/runtimes', import.meta.url));

const SDK_VERSIONS = { kubeflow: '0.5.0', 'kubeflow-trainer-api': '2.3.0', kubernetes: '35.0.0' };

/** The SDK logs a warning unless it can read Trainer's version here. */
const VERSION_OBJECTS = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kubeflow-system' } },
  {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'kubeflow-system', name: 'kubeflow-trainer-public' },
    data: { kubeflow_trainer_version: 'v2.3.0' },
  },
];

/** Gives a cluster that has TrainJob's CRDs what Kubeflow's SDK expects to find there. */
export async function installRuntimes({ kubectl }: Pick<Cluster, 'kubectl'>): Promise<void> {
  await kubectl(['apply', `--filename=${RUNTIMES_FOLDER}`, '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: VERSION_OBJECTS }),
  });
}

/** Resolves to a Python that has Kubeflow's SDK. */
export async function installTrainerSdk(options: StartOptions = {}): Promise<string> {
  return (await installFromPyPI(SDK_VERSIONS, options)).python;
}
