import * as z from 'zod';
import { defineTrainingKind } from '../kind.ts';
import { replicaSpecs, runPolicy } from '../spec.ts';

const spec = z
  .object({
    jaxReplicaSpecs: replicaSpecs(
      'The pods to run, under the one replica type Worker. It needs a container named "jax". The default ' +
        'restartPolicy is Never.',
    ),
    runPolicy,
  })
  .describe('The JAX processes to run.');
export type JAXJobSpec = z.infer<typeof spec>;

export const JAXJob = defineTrainingKind({
  kind: 'JAXJob',
  description: 'A multi-process JAX run, coordinated by worker 0. It succeeds when every worker has.',
  framework: 'jax',
  spec,
  replicaField: 'jaxReplicaSpecs',
  replicaTypes: ['Worker'],
  mainContainer: 'jax',
  port: { name: 'jaxjob-port', number: 6666 },
  defaultRestartPolicy: 'Never',
  scalable: true,
});
