import * as z from 'zod';
import { count } from '../../schema/scalars.ts';
import { rule } from '../../validation/rule.ts';
import { elasticFields, orderedRange, withDefaultRange } from '../elastic.ts';
import { defineTrainingKind } from '../kind.ts';
import { singleReplica } from '../rules/roles.ts';
import { replicaSpecs, runPolicy } from '../spec.ts';

const elasticPolicy = z
  .object({
    ...elasticFields,
    // Not an enum: torchrun also knows `static` and whatever backends a plugin registers.
    rdzvBackend: z
      .string()
      .describe("torchrun's rendezvous backend, such as c10d (the default), etcd or etcd-v2."),
    rdzvHost: z.string().describe('The host of the rendezvous. Default: worker 0.'),
    rdzvPort: count(65_535).describe("The port of the rendezvous. Default: the Worker's port."),
    rdzvId: z.string().describe('Tells this job from others that use the same rendezvous.'),
    rdzvConf: z
      .array(
        z
          .object({ key: z.string().describe('A setting.'), value: z.string().describe('Its value.') })
          .partial(),
      )
      .describe('Further settings for the rendezvous backend.'),
    standalone: z.boolean().describe('Has torchrun start a rendezvous of its own, for a job with one pod.'),
    nProcPerNode: count().describe('Deprecated: use spec.nprocPerNode.'),
  })
  .partial();
export type PyTorchElasticPolicy = z.infer<typeof elasticPolicy>;

const spec = z
  .object({
    pytorchReplicaSpecs: replicaSpecs(
      'The pods to run, by replica type: Master (with replicas: 1) and Worker. Each needs a container named ' +
        '"pytorch". The default restartPolicy is OnFailure.',
    ),
    runPolicy,
    nprocPerNode: z
      .string()
      .describe('Training processes in each pod: auto (the default), cpu, gpu, or a number in quotes.')
      .optional(),
    elasticPolicy: elasticPolicy
      .describe(
        'Lets torchrun carry on as workers join and leave. With metrics, an autoscaler sets their number.',
      )
      .optional(),
  })
  .describe('The PyTorch process group to run.');
export type PyTorchJobSpec = z.infer<typeof spec>;

export const PyTorchJob = defineTrainingKind({
  kind: 'PyTorchJob',
  description: 'A distributed PyTorch run, for torchrun or for torch.distributed with env:// initialisation.',
  framework: 'pytorch',
  spec,
  replicaField: 'pytorchReplicaSpecs',
  replicaTypes: ['Master', 'Worker'],
  mainContainer: 'pytorch',
  port: { name: 'pytorchjob-port', number: 23456 },
  defaultRestartPolicy: 'OnFailure',
  scalable: true,
  defaults: (spec, groups) => ({
    ...spec,
    ...(spec.elasticPolicy && { elasticPolicy: withDefaultRange(spec.elasticPolicy, groups) }),
    ...(spec.nprocPerNode == null && spec.elasticPolicy?.nProcPerNode == null && { nprocPerNode: 'auto' }),
  }),
  elasticMinimum: ({ elasticPolicy }) => elasticPolicy && (elasticPolicy.minReplicas ?? 1),
  warnings: ({ elasticPolicy }) =>
    elasticPolicy?.nProcPerNode === undefined
      ? []
      : ['spec.elasticPolicy.nProcPerNode is deprecated: use spec.nprocPerNode'],
  rules: [
    singleReplica('pytorchReplicaSpecs', 'Master', { explicit: true }),
    rule<Partial<PyTorchJobSpec>>({
      at: ['spec'],
      field: '.pytorchReplicaSpecs[Worker].replicas',
      type: 'Forbidden',
      message: 'must be at least 1: leave Worker out to run without workers',
      always: {
        cel: (spec) => {
          const map = `${spec}.pytorchReplicaSpecs`;
          return `!('Worker' in ${map}) || !has(${map}['Worker'].replicas) || ${map}['Worker'].replicas >= 1`;
        },
        holds: (spec) => (spec.pytorchReplicaSpecs?.['Worker']?.replicas ?? 1) >= 1,
      },
    }),
    rule<Partial<PyTorchJobSpec>>({
      at: ['spec'],
      field: '.pytorchReplicaSpecs[Worker]',
      type: 'Required',
      message: 'a job with an elasticPolicy must have a Worker',
      always: {
        cel: (spec) => `!has(${spec}.elasticPolicy) || 'Worker' in ${spec}.pytorchReplicaSpecs`,
        holds: (spec) => !spec.elasticPolicy || spec.pytorchReplicaSpecs?.['Worker'] !== undefined,
      },
    }),
    rule<Partial<PyTorchJobSpec>>({
      at: ['spec'],
      field: '.elasticPolicy.nProcPerNode',
      type: 'Forbidden',
      message: 'must not be set beside spec.nprocPerNode, which replaces it',
      always: {
        cel: (spec) =>
          `!(has(${spec}.nprocPerNode) && has(${spec}.elasticPolicy) && has(${spec}.elasticPolicy.nProcPerNode))`,
        holds: (spec) => spec.nprocPerNode === undefined || spec.elasticPolicy?.nProcPerNode === undefined,
      },
    }),
    orderedRange(),
  ],
});
