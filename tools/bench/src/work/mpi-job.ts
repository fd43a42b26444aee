import { randomUUID } from 'node:crypto';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import { type JobStatus, MPIJobV2beta1, type MPIJobV2beta1Spec, type TrainingJob } from '@muster/crd-schema';
import { defineResource } from '@muster/kube-client';
import { mpiV2beta1, trainingJobControllers } from '@muster/training-job-controller';
import { type ExpectedNames, NAMESPACE } from './jobs.ts';
import type { Write } from './writes.ts';

const { apiVersion, kind, plural } = MPIJobV2beta1;
const NAME = 'large';

type MpiJob = TrainingJob<MPIJobV2beta1Spec> & { readonly metadata: { readonly name: string } };

export const MpiJobs = defineResource<TrainingJob<MPIJobV2beta1Spec>>(apiVersion, kind, plural);

export function mpiJobOf(workers: number, namespace = NAMESPACE): MpiJob {
  const group = (replicas: number, command?: string[]) => ({
    replicas,
    template: { spec: { containers: [{ name: 'mpi', image: 'example.invalid/train:1', command }] } },
  });
  const mpiReplicaSpecs = { Launcher: group(1, ['mpirun', 'python', 'train.py']), Worker: group(workers) };
  return {
    apiVersion,
    kind,
    metadata: { namespace, name: NAME },
    spec: { mpiReplicaSpecs },
  };
}

/** No Job controller runs, so the launcher has no pod. The names do not come from the planner, which could forget one. */
export function mpiNamesOf(workers: number): ExpectedNames {
  return {
    pods: Array.from({ length: workers }, (_, index) => `${NAME}-worker-${index}`),
    services: [NAME],
    configmaps: [`${NAME}-config`],
    secrets: [`${NAME}-ssh`],
    jobs: [`${NAME}-launcher`],
  };
}

/** The status and every object that the operator's own planner would write, under a placeholder for the job's uid. */
export function plannedMpiWrites(workers: number): {
  uid: string;
  status: JobStatus | undefined;
  children: Write[];
} {
  const [controller] = trainingJobControllers([mpiV2beta1], { writesPerReconcile: Infinity });
  if (!controller) throw new Error('MPIJob has no controller');
  const sandbox = new Sandbox(controller, { now: Date.now(), namespace: NAMESPACE });
  const job = mpiJobOf(workers);
  const { uid } = sandbox.put(MpiJobs, { ...job, metadata: { ...job.metadata, uid: randomUUID() } }).metadata;
  const children: Write[] = [];
  // Pods may be planned only once the objects that they mount exist, so it takes more than one plan.
  for (let planned = -1; planned < children.length;) {
    planned = children.length;
    const plan = sandbox.plan();
    for (const action of plan.actions ?? []) {
      if (action.verb === 'create')
        children.push({ resource: action.resource, object: { ...action.object, ...action.generate?.() } });
    }
    sandbox.execute(plan);
  }
  return { uid, status: sandbox.get(MpiJobs, NAME)?.status, children };
}
