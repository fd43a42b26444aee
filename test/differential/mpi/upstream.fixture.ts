import { type KubeClient, Leases } from '@muster/kube-client';
import { type Cluster, type Operator, startMpiOperator } from '@muster/local-cluster';
import type { Activity } from '../compare/side.fixture.ts';

const UNTHROTTLED = [
  '--kube-api-qps=100000',
  '--kube-api-burst=100000',
  '--controller-queue-rate-limit=100000',
  '--controller-queue-burst=100000',
  '--threadiness=4',
];

export interface RunningOperator {
  activity(): Promise<Activity>;
  kill(): Promise<unknown>;
}

export interface UpstreamOptions {
  readonly binary: string;
  readonly namespace: string;
  readonly args: readonly string[];
}

/**
 * mpi-operator doubles a job's back-off for every watch event, and not only for every failure. So after a burst of
 * events, one conflict can make a job wait for up to 1,000 s. A new process starts with no back-off, so this restarts it.
 */
export async function startUpstream(
  cluster: Cluster,
  client: KubeClient,
  { binary, namespace, args }: UpstreamOptions,
): Promise<RunningOperator> {
  const start = () =>
    startMpiOperator(cluster, { binary, lockNamespace: namespace, args: [...args, ...UNTHROTTLED] });
  let operator = await start();
  let lastLog = '';
  return {
    kill: () => operator.kill(),
    // It has no metrics of its queue, so it counts as busy while its log grows.
    async activity() {
      const log = operator.logs();
      const isQuiet = log === lastLog;
      lastLog = log;
      const mustRestart = isQuiet && (hasFailedReconcile(log) || (await hasLostLease(operator)));
      if (mustRestart) {
        await operator.kill();
        await client.delete(Leases, { namespace, name: 'mpi-operator' });
        operator = await start();
      }
      // `reconciles` is for telling that an operator never becomes idle, which this one always does.
      return { reconciles: 0, isBusy: mustRestart || !isQuiet };
    },
  };
}

/** Whether the last reconcile of some job has failed. */
function hasFailedReconcile(log: string): boolean {
  const outcomes = [...log.matchAll(/(Successfully synced|error syncing) '([^']+)'/g)];
  return [...new Map(outcomes.map(([, outcome, job]) => [job, outcome])).values()].includes('error syncing');
}

/** It exits if a renewal takes 5 s, as one can on a busy machine. Any other exit is an error. */
async function hasLostLease(operator: Operator): Promise<boolean> {
  if (operator.logs().includes('Leader election stopped')) return true;
  if (await Promise.race([operator.exited, Promise.resolve()]))
    throw new Error(`mpi-operator has ended:\n${operator.logs().slice(-2000)}`);
  return false;
}
