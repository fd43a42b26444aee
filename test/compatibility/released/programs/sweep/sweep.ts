// A controller for a resource of your own. A Sweep runs one PyTorchJob for each value, a few at a time.
import {
  childSource,
  type Controller,
  namesTaken,
  normal,
  type Tracked,
  trimMetadata,
} from '@muster/controller-runtime';
import { PyTorchJob, type ResourceDefinition, type TrainingJob } from '@muster/crd-schema';
import type { Stored, StoredMeta } from '@muster/kube-client';
import { controllerReference, isControlledBy, isTerminating } from '@muster/labels';
import * as z from 'zod';

const spec = z.object({
  image: z.string().min(1),
  command: z.array(z.string()).min(1),
  values: z.array(z.string()).min(1).max(100).describe('Each job finds its own in $VALUE.'),
  parallelism: z.int().min(1).default(1),
});
const status = z.object({ succeeded: z.int(), failed: z.int() });
type Spec = z.infer<typeof spec>;
type Status = z.infer<typeof status>;
type CachedSweep = Tracked & { spec: Spec; status?: Status };

export const Sweep: ResourceDefinition<Spec> = {
  apiVersion: 'example.com/v1',
  kind: 'Sweep',
  singular: 'sweep',
  plural: 'sweeps',
  namespaced: true,
  description: 'One training job for each value.',
  spec,
  status,
  rules: [],
  columns: [
    { name: 'Succeeded', type: 'integer', jsonPath: '.status.succeeded' },
    { name: 'Failed', type: 'integer', jsonPath: '.status.failed' },
  ],
};

const LABEL = 'example.com/sweep';

// The cache keeps only what `plan` reads.
const jobs = childSource({
  resource: PyTorchJob,
  labelSelector: LABEL,
  trim: (job: Stored<TrainingJob>) => ({
    metadata: trimMetadata(job.metadata),
    state: job.status?.conditions?.at(-1)?.type,
  }),
});

export const sweepController: Controller<CachedSweep, Status> = {
  name: 'sweep-controller',
  owners: {
    resource: Sweep,
    trim: (sweep: { metadata: StoredMeta; spec: Spec; status?: Status }) => ({
      ...sweep,
      metadata: trimMetadata(sweep.metadata),
    }),
  },
  watches: [jobs],

  plan(sweep, observed) {
    if (isTerminating(sweep)) return {};
    const { namespace = '', name, uid } = sweep.metadata;
    const owner = { apiVersion: Sweep.apiVersion, kind: Sweep.kind, namespace, name, uid };
    const trials = sweep.spec.values.map((value, index) => {
      const jobName = `${name}-${index}`;
      return { value, jobName, job: observed.find(jobs, jobName) };
    });
    const found = trials.flatMap(({ job }) => job ?? []);
    const strangers = found.filter((job) => !isControlledBy(job, owner));
    if (strangers.length > 0) return namesTaken(PyTorchJob, strangers, owner);

    const succeeded = found.filter(({ state }) => state === 'Succeeded').length;
    const failed = found.filter(({ state }) => state === 'Failed').length;
    const room = Math.max(0, sweep.spec.parallelism - (found.length - succeeded - failed));
    const isCurrent = sweep.status?.succeeded === succeeded && sweep.status.failed === failed;
    const next = trials.filter(({ job }) => !job).slice(0, room);
    return {
      status: isCurrent ? undefined : { value: { succeeded, failed } },
      actions: next.map(({ jobName, value }) => ({
        verb: 'create',
        resource: PyTorchJob,
        object: {
          metadata: {
            namespace,
            name: jobName,
            labels: { [LABEL]: '' },
            ownerReferences: [controllerReference(owner)],
          },
          spec: jobSpec(sweep.spec, value),
        },
        onSuccess: [normal('TrialStarted', `Started ${jobName}`)],
      })),
    };
  },
};

function jobSpec({ image, command }: Spec, value: string) {
  const containers = [{ name: 'pytorch', image, command, env: [{ name: 'VALUE', value }] }];
  return {
    pytorchReplicaSpecs: {
      Master: { replicas: 1, restartPolicy: 'Never', template: { spec: { containers } } },
    },
  };
}
