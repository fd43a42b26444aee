// A controller for a resource of your own. A Sweep runs one PyTorchJob for each value, a few at a time.
import * as runtime from '@muster/controller-runtime';
import { defineCustomResource, PyTorchJob, type TrainingJob } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import * as z from 'zod';

export const Sweep = defineCustomResource({
  apiVersion: 'example.com/v1',
  kind: 'Sweep',
  spec: z.object({
    image: z.string().min(1),
    command: z.array(z.string()).min(1),
    values: z.array(z.string()).min(1).max(100).describe('Each job finds its own in $VALUE.'),
    parallelism: z.int().min(1).default(1),
  }),
  status: z.object({ succeeded: z.int(), failed: z.int() }),
});

const jobs = runtime.managedSource<TrainingJob>(PyTorchJob, { 'example.com/sweep': 'true' });

export const sweepController = runtime.defineController({
  name: 'sweep-controller',
  owners: runtime.ownerSource(Sweep),
  watches: [jobs],
  plan(sweep, observed) {
    if (isTerminating(sweep)) return {};
    const { image, command, values, parallelism } = sweep.spec;
    const wanted = values.map((value, index) => {
      const containers = [{ name: 'pytorch', image, command, env: [{ name: 'VALUE', value }] }];
      const Master = { replicas: 1, restartPolicy: 'Never', template: { spec: { containers } } };
      return {
        metadata: { name: `${sweep.metadata.name}-${index}` },
        spec: { pytorchReplicaSpecs: { Master } },
      };
    });
    const states = observed.children(jobs).map((job) => job.status?.conditions?.at(-1)?.type);
    const succeeded = states.filter((state) => state === 'Succeeded').length;
    const failed = states.filter((state) => state === 'Failed').length;
    const createLimit = parallelism - (states.length - succeeded - failed);
    const owner = runtime.ownerOf(Sweep, sweep);
    const children = runtime.reconcileChildren(owner, observed, jobs, wanted, { createLimit, update: false });
    return { ...children, status: { value: { succeeded, failed } } };
  },
});
