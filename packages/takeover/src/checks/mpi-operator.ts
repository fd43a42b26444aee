import { UsageError } from '@muster/controller-runtime';
import { isSameKind, MPIJob, type MPIJobV2beta1Spec } from '@muster/crd-schema';
import { defineResource, type KubeClient, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { hasEnded, replicaIndexOf, replicaTypeOf } from '@muster/labels';
import { watchedNamespace } from '@muster/training-job-controller';
import { type Deployment, nameOf } from '../installation/deployment.ts';
import { type MpiSettings, readMpiOperator } from '../installation/mpi-operator.ts';
import type { Operator } from '../installation/muster.ts';
import { trainingInvocation } from '../installation/old.ts';
import { blocker, type Finding, firstFew, risk, warning } from '../report.ts';
import { finalCondition, MpiJobs, type Workload } from '../workloads.ts';

const CRD = `CustomResourceDefinition ${MpiJobs.plural}.kubeflow.org`;
const MpiJobsV1 = defineResource(MPIJob.apiVersion, MPIJob.kind, MPIJob.plural);

const specOf = ({ object }: Workload): Partial<MPIJobV2beta1Spec> =>
  (object as { spec?: MPIJobV2beta1Spec }).spec ?? {};
const namesOf = (pods: readonly Stored<Pod>[]): string => firstFew(pods.map(({ metadata }) => metadata.name));

/** Both operators need a CRD that serves v2beta1. Muster also needs it to serve nothing else. */
export async function checkMpiJobCrd(
  client: Pick<KubeClient, 'serves'>,
  direction: 'takeover' | 'rollback',
): Promise<Finding[]> {
  if (!(await client.serves(MpiJobs)))
    return [blocker(CRD, 'it does not serve v2beta1, the only version of mpi-operator that Muster replaces')];
  return direction === 'takeover' && (await client.serves(MpiJobsV1))
    ? [
        blocker(
          CRD,
          'it serves v1 too, so jobs of the two versions cannot be told apart; install the CRD of mpi-operator 0.5 or later',
        ),
      ]
    : [];
}

/** training-operator runs MPIJob v1 whatever else its CRD serves, but Muster runs none if that serves v2beta1 too. */
export async function checkMpiJobV1Crd(
  client: Pick<KubeClient, 'serves'>,
  operators: readonly Operator[],
): Promise<Finding[]> {
  const runsV1 = operators.some(({ setup }) =>
    setup.controllers.some(({ owners }) => isSameKind(owners.resource, MPIJob)),
  );
  return runsV1 && (await client.serves(MpiJobsV1)) && (await client.serves(MpiJobs))
    ? [
        blocker(
          CRD,
          'it serves v2beta1 too, so Muster would run no MPIJob; serve only v1, or leave MPIJob out of trainingOperator.kinds',
        ),
      ]
    : [];
}

/** The settings in which Muster's operator for MPIJob v2beta1 differs from an mpi-operator. */
export function compareMpiFlags(old: Deployment, musters: readonly Deployment[]): Finding[] {
  const theirs = readMpiOperator(old);
  if (theirs instanceof UsageError)
    return [
      risk(nameOf(old), `its flags cannot be compared with Muster's, nor its Lease found: ${theirs.message}`),
    ];

  return musters.flatMap((deployment) => {
    const invocation = trainingInvocation(deployment);
    if (invocation instanceof UsageError) return [];
    const { flags, env } = invocation;
    const ours: MpiSettings = {
      namespace: watchedNamespace(flags, env) ?? '',
      'gang-scheduling': flags['gang-scheduling'] ?? flags['gang-scheduler-name'] ?? '',
      'cluster-domain': flags['cluster-domain'] ?? env.CUSTOM_CLUSTER_DOMAIN ?? '',
    };
    const differs = (name: keyof MpiSettings, value: string, as: typeof risk): Finding[] => {
      const message = `--${name} is ${ours[name] || 'none'}, but ${theirs[name] || 'none'} in ${nameOf(old)}; the chart's value is ${value}`;
      return ours[name] === theirs[name] ? [] : [as(nameOf(deployment), message)];
    };
    return [
      // A replacement pod would go to a different scheduler than the rest of its gang.
      ...differs('gang-scheduling', 'trainingOperator.mpiGangScheduler', risk),
      // Every name in the host files would change, which an elastic job takes for the loss of all its workers.
      ...differs('cluster-domain', 'trainingOperator.mpiClusterDomain', risk),
      ...differs('namespace', 'watchNamespace', warning),
    ];
  });
}

/** What stands against taking over one MPIJob v2beta1, and does not show in the dry run of its planner. */
export function checkMpiJobTakeover(workload: Workload, pods: readonly Stored<Pod>[]): Finding[] {
  const { title, object } = workload;
  const ttl = specOf(workload).runPolicy?.ttlSecondsAfterFinished;
  const deletion = `Muster deletes it with its pods and logs ${ttl} s after its end (ttlSecondsAfterFinished), where mpi-operator deletes only its launcher`;
  if (finalCondition(object)) return ttl === undefined ? [] : [risk(title, deletion)];

  const service = `${object.metadata.name}-worker`;
  const isFromOldRelease = pods.some((pod) => !hasEnded(pod) && pod.spec?.subdomain === service);
  return [
    ...(isFromOldRelease
      ? [
          blocker(
            title,
            `mpi-operator 0.4 or older made its pods, which find each other through the Service ${service}, and Muster's host files would not reach them; let it finish or delete it`,
          ),
        ]
      : []),
    ...(ttl === undefined ? [] : [warning(title, deletion)]),
  ];
}

/** What mpi-operator would do wrong with one MPIJob v2beta1 as Muster leaves it, as the messages of risks. */
export function mpiJobRollbackRisks(workload: Workload, pods: readonly Stored<Pod>[]): (string | false)[] {
  const launchers = pods.filter((pod) => replicaTypeOf(pod) === 'launcher' && !hasEnded(pod));
  if (finalCondition(workload.object))
    return [
      launchers.length > 0 &&
        `it has ended, but Muster has yet to stop ${namesOf(launchers)}, which mpi-operator would not do; wait until that has stopped`,
    ];

  const { mpiReplicaSpecs, runLauncherAsWorker = false } = specOf(workload);
  const wanted = mpiReplicaSpecs?.Worker?.replicas ?? 0;
  const workers = pods.filter((pod) => replicaTypeOf(pod) === 'worker');
  const evicted = workers.filter(({ status }) => status?.phase === 'Failed' && status.reason === 'Evicted');
  // While there are too many workers, mpi-operator deletes those whose index label is not below `replicas`. With
  // `runLauncherAsWorker` that label is one above the index in the name.
  const lastWanted = workers.filter((pod) => replicaIndexOf(pod) === wanted - 1);
  const stopping = launchers.filter(({ metadata }) => metadata.deletionTimestamp);
  return [
    evicted.length > 0 && `mpi-operator would fail it, as ${namesOf(evicted)} has been evicted`,
    runLauncherAsWorker &&
      workers.length > wanted &&
      lastWanted.length > 0 &&
      `it is being scaled in, and mpi-operator would also delete ${namesOf(lastWanted)}; wait until the surplus workers are gone`,
    stopping.length > 0 &&
      `${namesOf(stopping)} is terminating, and mpi-operator may start another launcher beside it; wait until it is gone`,
  ];
}
