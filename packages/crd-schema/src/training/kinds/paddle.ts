import * as z from 'zod';
import { rule } from '../../validation/rule.ts';
import { elasticFields, orderedRange, withDefaultRange } from '../elastic.ts';
import { defineTrainingKind } from '../kind.ts';
import { replicaSpecs, runPolicy } from '../spec.ts';

const spec = z
  .object({
    paddleReplicaSpecs: replicaSpecs(
      'The pods to run, by replica type: Master (parameter servers) and Worker. Each needs a container ' +
        'named "paddle". The default restartPolicy is OnFailure.',
    ),
    runPolicy,
    elasticPolicy: z
      .object(elasticFields)
      .partial()
      .describe('Accepted for compatibility. It changes nothing about how the job runs.')
      .optional(),
  })
  .describe('The PaddlePaddle cluster to run.');
export type PaddleJobSpec = z.infer<typeof spec>;

export const PaddleJob = defineTrainingKind({
  kind: 'PaddleJob',
  description:
    'A distributed PaddlePaddle run: collective with workers only, parameter-server with a Master.',
  framework: 'paddle',
  spec,
  replicaField: 'paddleReplicaSpecs',
  replicaTypes: ['Master', 'Worker'],
  mainContainer: 'paddle',
  port: { name: 'master', number: 36543 },
  defaultRestartPolicy: 'OnFailure',
  scalable: true,
  defaults: (spec, groups) =>
    spec.elasticPolicy ? { ...spec, elasticPolicy: withDefaultRange(spec.elasticPolicy, groups) } : spec,
  elasticMinimum: ({ elasticPolicy }) => elasticPolicy && (elasticPolicy.minReplicas ?? 1),
  rules: [
    rule<Partial<PaddleJobSpec>>({
      at: ['spec'],
      field: '.paddleReplicaSpecs[Worker]',
      type: 'Required',
      message: 'a job must have a Worker if its elasticPolicy sets neither minReplicas nor maxReplicas',
      always: {
        cel: (spec) =>
          `!has(${spec}.elasticPolicy) || has(${spec}.elasticPolicy.minReplicas) || ` +
          `has(${spec}.elasticPolicy.maxReplicas) || 'Worker' in ${spec}.paddleReplicaSpecs`,
        holds: ({ elasticPolicy, paddleReplicaSpecs }) =>
          !elasticPolicy ||
          (elasticPolicy.minReplicas ?? elasticPolicy.maxReplicas ?? paddleReplicaSpecs?.['Worker']) !==
            undefined,
      },
    }),
    orderedRange(),
  ],
});
