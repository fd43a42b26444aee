import { flag, klogFlags, UsageError } from '@muster/controller-runtime';
import type { ObjectRef } from '@muster/kube-client';
import type { Deployment } from './deployment.ts';
import { invocationOf } from './invocation.ts';

const text = flag.custom({ help: '', placeholder: 'text', allowed: 'any text', read: (value) => value });
const IGNORED = [
  ...['master', 'kubeConfig', 'threadiness', 'monitoring-port', 'kube-api-qps', 'kube-api-burst'],
  ...['controller-queue-rate-limit', 'controller-queue-burst', 'alsologtostderrthreshold'],
];

/** The flags of mpi-operator 0.8. */
const FLAGS = {
  ...klogFlags,
  ...Object.fromEntries(IGNORED.map((name) => [name, flag.ignored()])),
  legacy_stderr_threshold_behavior: flag.ignored({ boolean: true }),
  namespace: text,
  'gang-scheduling': text,
  'cluster-domain': text,
  'lock-namespace': text,
};

/** The settings that decide which MPIJobs an operator runs, and how. An empty one is not set. */
export interface MpiSettings {
  readonly namespace: string;
  readonly 'gang-scheduling': string;
  readonly 'cluster-domain': string;
}

/** What a Deployment of mpi-operator is set to do. It gives an error for a wrapper script or an unknown flag. */
export function readMpiOperator(
  deployment: Deployment,
): (MpiSettings & { readonly lease: ObjectRef }) | UsageError {
  try {
    const { flags, env } = invocationOf(deployment, 'mpi-operator', FLAGS);
    return {
      namespace: flags.namespace ?? env.KUBEFLOW_NAMESPACE ?? '',
      'gang-scheduling': flags['gang-scheduling'] ?? '',
      'cluster-domain': flags['cluster-domain'] ?? '',
      lease: { namespace: flags['lock-namespace'] || 'mpi-operator', name: 'mpi-operator' },
    };
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}
