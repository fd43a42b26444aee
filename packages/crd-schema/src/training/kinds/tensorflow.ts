import * as z from 'zod';
import { rule } from '../../validation/rule.ts';
import { defineTrainingKind } from '../kind.ts';
import { replicaSpecs, runPolicy, type ReplicaSpecs } from '../spec.ts';

const spec = z
  .object({
    tfReplicaSpecs: replicaSpecs(
      'The pods to run, by replica type: Chief or Master, PS, Worker and Evaluator. Each needs a container ' +
        'named "tensorflow". The default restartPolicy is Never.',
    ),
    runPolicy,
    successPolicy: z
      .enum(['', 'AllWorkers'])
      .describe(
        'Without a Chief or Master, the job succeeds with worker 0. AllWorkers waits for every worker.',
      )
      .optional(),
    enableDynamicWorker: z
      .boolean()
      .describe(
        'Lets workers come and go: TF_CONFIG names no other worker, and a failed one does not end the job.',
      )
      .optional(),
  })
  .describe('The TensorFlow cluster to run.');
export type TFJobSpec = z.infer<typeof spec>;

export const TFJob = defineTrainingKind({
  kind: 'TFJob',
  description: 'A distributed TensorFlow run. Its replicas find each other through TF_CONFIG.',
  framework: 'tensorflow',
  spec,
  replicaField: 'tfReplicaSpecs',
  replicaTypes: ['Chief', 'Master', 'PS', 'Worker', 'Evaluator'],
  anyReplicaType: true,
  mainContainer: 'tensorflow',
  port: { name: 'tfjob-port', number: 2222 },
  elasticMinimum: ({ enableDynamicWorker }) => (enableDynamicWorker ? 1 : undefined),
  defaultRestartPolicy: 'Never',
  rules: [
    rule<ReplicaSpecs>({
      at: ['spec', 'tfReplicaSpecs'],
      type: 'Forbidden',
      message: 'may have a Chief or a Master, but not both',
      always: {
        cel: (map) => `!('Chief' in ${map} && 'Master' in ${map})`,
        holds: (map) => !('Chief' in map && 'Master' in map),
      },
    }),
  ],
});
