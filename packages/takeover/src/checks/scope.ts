import { UsageError } from '@muster/controller-runtime';
import { readMpiOperator } from '../installation/mpi-operator.ts';
import { type OldDeployment, trainingInvocation } from '../installation/old.ts';
import type { Workload } from '../workloads.ts';

/** Whether a Go program's flags make it reconcile a workload. Uniffle's controller ignores its own `--namespace`. */
export function isReconciledBy(
  { program, deployment }: OldDeployment,
  { group, resource, object }: Workload,
): boolean {
  if (group === 'shuffle') return program === 'rss-controller';
  if (group === 'mpi') {
    if (program !== 'mpi-operator') return false;
    const settings = readMpiOperator(deployment);
    return settings instanceof UsageError || ['', object.metadata.namespace].includes(settings.namespace);
  }
  if (program !== 'training-operator') return false;
  const invocation = trainingInvocation(deployment);
  if (invocation instanceof UsageError) return true;
  const { flags, env } = invocation;
  const namespace = flags.namespace ?? env.KUBEFLOW_NAMESPACE;
  return (
    (!namespace || namespace === object.metadata.namespace) &&
    (flags['enable-scheme']?.includes(resource.kind) ?? true)
  );
}
