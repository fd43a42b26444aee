import { Pods } from '@muster/kube-client';
import type { EnvVar, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import { eventually } from '@muster/local-cluster';
import type { Scope } from '../env/bench-env.ts';
import type { Strategy } from '../work/strategies.ts';
import { COMMON_VARIABLES, MASTER_PORT, type RecoveryContender, type RunningRanks } from './contender.ts';
import type { RecoveryEnv } from './recovery-env.ts';
import { RANKS, type Workload } from './workloads.ts';

/** `kubectl logs` selects several pods only by a label. */
const LABEL = 'bench-rank';

const fromField = (name: string, fieldPath: string): EnvVar => ({
  name,
  valueFrom: { fieldRef: { fieldPath } },
});
const fromValues = (values: Record<string, string>): EnvVar[] =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

/** A PyTorchJob. Under `Never` the kubelet runs no rank of a failed attempt again, which would slow the re-creating. */
export function musterJob({ name, annotations }: Strategy): RecoveryContender {
  return {
    name,
    isBaseline: false,
    firstAttempt: 1,
    start(env, workload, job, scope) {
      const template = templateOf(env, workload, job);
      const group = (replicas: number) => ({ replicas, restartPolicy: 'Never', template });
      const manifest = {
        apiVersion: 'kubeflow.org/v1',
        kind: 'PyTorchJob',
        metadata: { name: job, annotations },
        spec: { pytorchReplicaSpecs: { Master: group(1), Worker: group(RANKS - 1) } },
      };
      return submit(env, manifest, scope);
    },
  };
}

/** One Indexed Job that fails with its first pod, and JobSet's default strategy, which then re-creates that Job. */
export const jobSet: RecoveryContender = {
  name: 'JobSet',
  isBaseline: false,
  firstAttempt: 0,
  start(env, workload, job, scope) {
    const { metadata, spec } = templateOf(env, workload, job, [
      ...fromValues({ MASTER_ADDR: `${job}-ranks-0-0.${job}`, MASTER_PORT, WORLD_SIZE: String(RANKS) }),
      fromField('RANK', "metadata.annotations['batch.kubernetes.io/job-completion-index']"),
      fromField('MUSTER_ATTEMPT', "metadata.annotations['jobset.sigs.k8s.io/restart-attempt']"),
    ]);
    const template = { metadata, spec: { ...spec, restartPolicy: 'Never' } };
    const ranks = { parallelism: RANKS, completions: RANKS, backoffLimit: 0, template };
    const manifest = {
      apiVersion: 'jobset.x-k8s.io/v1alpha2',
      kind: 'JobSet',
      metadata: { name: job },
      spec: {
        failurePolicy: { maxRestarts: 10 },
        replicatedJobs: [{ name: 'ranks', template: { spec: ranks } }],
      },
    };
    return submit(env, manifest, scope);
  },
};

function templateOf(
  { scripts, trials }: RecoveryEnv,
  { image, command }: Workload,
  job: string,
  variables: readonly EnvVar[] = [],
): PodTemplateSpec {
  const env = [
    ...fromValues({ ...COMMON_VARIABLES, RUN_FOLDER: `${trials.inPods}/${job}` }),
    fromField('POD_UID', 'metadata.uid'),
    ...variables,
  ];
  const container = {
    name: 'pytorch',
    image,
    imagePullPolicy: 'IfNotPresent',
    command: command(scripts),
    env,
  };
  return { metadata: { labels: { [LABEL]: '' } }, spec: { containers: [container] } };
}

/** One job runs at a time, so every pod in the namespace is this job's. */
async function submit({ node, client }: RecoveryEnv, manifest: object, scope: Scope): Promise<RunningRanks> {
  const input = JSON.stringify(manifest);
  await node.kubectl(['create', '--filename=-'], { input });
  scope.defer(async () => {
    // After an interruption the whole node is about to be removed.
    if (scope.signal.aborted) return;
    await node.kubectl(['delete', '--filename=-', '--cascade=foreground', '--wait=false'], { input });
    await node.kubectl(['delete', 'pods', '--all', '--grace-period=1']);
    await node.kubectl(['delete', '--filename=-', '--cascade=foreground', '--ignore-not-found'], { input });
  });
  return {
    async describe() {
      const parts = [
        node.kubectl(['get', '--filename=-', '--output=yaml'], { input }),
        node.kubectl(['get', 'pods']),
        node.kubectl(['logs', `--selector=${LABEL}`, '--container=pytorch', '--prefix', '--timestamps']),
      ];
      return (await Promise.all(parts.map((part) => part.catch(String)))).join('\n');
    },
    untilSettled: () =>
      eventually(`${RANKS} ready pods`, async () => {
        const pods = await client.list(Pods, { namespace: 'default' });
        const ready = pods.filter(({ status }) => status?.containerStatuses?.[0]?.ready);
        if (ready.length !== RANKS) throw new Error(`${ready.length} of ${pods.length} are ready`);
      }),
  };
}
