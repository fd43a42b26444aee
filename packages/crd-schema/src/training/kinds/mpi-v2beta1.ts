import { MPI_OPERATOR_NAME } from '@muster/labels';
import * as z from 'zod';
import { count } from '../../schema/scalars.ts';
import { quote } from '../../validation/json.ts';
import { AGE_COLUMN, defineTrainingKind, STATE_COLUMN } from '../kind.ts';
import { hostnamesFit, workersAreCounted } from '../rules/mpi-workers.ts';
import { dnsLabel } from '../rules/names.ts';
import { requiresType, singleReplica } from '../rules/roles.ts';
import {
  MANAGED_BY_MPI_OPERATOR,
  MANAGED_BY_MULTIKUEUE,
  replicaSpec,
  replicaSpecs,
  runPolicy,
} from '../spec.ts';

const REPLICA_TYPES = ['Launcher', 'Worker'] as const;
/** That of a batch Job. */
const DEFAULT_BACKOFF_LIMIT = 6;
const DEFAULTS = {
  slotsPerWorker: 1,
  mpiImplementation: 'OpenMPI',
  sshAuthMountPath: '/root/.ssh',
  runLauncherAsWorker: false,
  launcherCreationPolicy: 'AtStartup',
} as const;

const mpiReplicaSpec = replicaSpec.extend({
  replicas: count()
    .describe('How many pods of this type to run: 1 launcher, and 1 or more workers.')
    .optional(),
  restartPolicy: z
    .enum(['Never', 'OnFailure', ''])
    .describe(
      'Whether the kubelet restarts a failed container in its pod. Default: OnFailure for the launcher, and ' +
        "Never for workers. It overrides the template's restartPolicy.",
    )
    .optional(),
});

// The schema accepts both values, but the type leaves out the first, which is the default and need not be written. Every
// kind's `runPolicy` is a `RunPolicy`, and a further value in that type would stop released programs from compiling.
const managedBy = z.enum([MANAGED_BY_MPI_OPERATOR, MANAGED_BY_MULTIKUEUE]) as z.ZodType<
  typeof MANAGED_BY_MULTIKUEUE
>;

const mpiRunPolicy = runPolicy
  .unwrap()
  .extend({
    backoffLimit: count()
      .describe(`How often the launcher is retried before the job fails. Default: ${DEFAULT_BACKOFF_LIMIT}.`)
      .optional(),
    managedBy: managedBy
      .describe(
        'The controller that runs the job: this operator (the default) or MultiKueue. It cannot be changed.',
      )
      .optional(),
  })
  .describe('When the job runs, when it fails for good, and when it is cleaned up.');

// The defaults go through `meta`, so that the API server applies them and the type keeps the fields optional.
const spec = z
  .object({
    mpiReplicaSpecs: replicaSpecs(
      'The pods to run, by replica type: one Launcher (required), which runs mpirun, and Worker, which runs sshd.',
      mpiReplicaSpec,
    ),
    runPolicy: mpiRunPolicy.optional(),
    slotsPerWorker: count()
      .meta({
        default: DEFAULTS.slotsPerWorker,
        description: 'How many ranks the hostfile gives each worker.',
      })
      .optional(),
    mpiImplementation: z
      .enum(['OpenMPI', 'Intel', 'MPICH'])
      .meta({
        default: DEFAULTS.mpiImplementation,
        description: "The MPI in the image. It decides the hostfile's format and the launcher's variables.",
      })
      .optional(),
    sshAuthMountPath: z
      .string()
      .meta({
        default: DEFAULTS.sshAuthMountPath,
        description:
          "Where the job's SSH keys are mounted: the .ssh folder of the user that the pods run as.",
      })
      .optional(),
    runLauncherAsWorker: z
      .boolean()
      .meta({
        default: DEFAULTS.runLauncherAsWorker,
        description: 'Whether the launcher comes first in the hostfile, and so runs ranks too.',
      })
      .optional(),
    launcherCreationPolicy: z
      .enum(['AtStartup', 'WaitForWorkersReady', ''])
      .meta({
        default: DEFAULTS.launcherCreationPolicy,
        description: 'Whether the launcher is created together with the workers, or once they are all ready.',
      })
      .optional(),
  })
  .describe('The launcher and workers to run.');
export type MPIJobV2beta1Spec = z.infer<typeof spec>;

/** The MPIJob of Kubeflow's mpi-operator. It has the same CRD name as `MPIJob`, so a cluster has only one of the two. */
export const MPIJobV2beta1 = defineTrainingKind({
  apiVersion: 'kubeflow.org/v2beta1',
  kind: 'MPIJob',
  description: 'An MPI run. Its launcher, a batch Job, starts processes in the workers over SSH.',
  framework: 'mpi',
  managedBy: MANAGED_BY_MPI_OPERATOR,
  operatorName: MPI_OPERATOR_NAME,
  spec,
  replicaField: 'mpiReplicaSpecs',
  replicaTypes: REPLICA_TYPES,
  anyReplicaType: true,
  ignoresOtherTypes: true,
  caseCorrected: [],
  defaultReplicas: { Worker: 0 },
  hasServices: false,
  addedVolumes: { Launcher: ['ssh-auth', 'mpi-job-config'], Worker: ['ssh-auth'] },
  // No container has this name, so the main container is the first.
  mainContainer: '',
  port: { name: 'ssh', number: 22 },
  defaultRestartPolicy: 'Never',
  defaultRestartPolicies: { Launcher: 'OnFailure' },
  defaultBackoffLimit: DEFAULT_BACKOFF_LIMIT,
  columns: [AGE_COLUMN, STATE_COLUMN],
  defaults: (spec) => ({
    ...spec,
    slotsPerWorker: spec.slotsPerWorker ?? DEFAULTS.slotsPerWorker,
    mpiImplementation: spec.mpiImplementation ?? DEFAULTS.mpiImplementation,
    sshAuthMountPath: spec.sshAuthMountPath || DEFAULTS.sshAuthMountPath,
    launcherCreationPolicy: spec.launcherCreationPolicy || DEFAULTS.launcherCreationPolicy,
  }),
  warnings: ({ mpiReplicaSpecs = {} }) =>
    Object.keys(mpiReplicaSpecs)
      .filter((key) => !REPLICA_TYPES.some((type) => type === key))
      .map(
        (key) =>
          `spec.mpiReplicaSpecs has the key ${quote(key)}, which makes no pods: only Launcher and Worker do, in exactly that case`,
      ),
  rules: [
    dnsLabel(),
    hostnamesFit(),
    requiresType('mpiReplicaSpecs', 'Launcher'),
    singleReplica('mpiReplicaSpecs', 'Launcher'),
    workersAreCounted(),
  ],
});
