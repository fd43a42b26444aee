import * as z from 'zod';
import { mapChildren, type OpenApiSchema } from '../../schema/open-api-schema.ts';
import { defineTrainingKind } from '../kind.ts';
import { replicaSpecs, runPolicy } from '../spec.ts';

const spec = z
  .object({
    jobMode: z
      .enum(['MXTrain', 'MXTune'])
      .describe('What the job is for. The replica types decide how it runs.'),
    mxReplicaSpecs: replicaSpecs(
      'The pods to run, by replica type: Scheduler, Server and Worker to train, or TunerTracker, TunerServer ' +
        'and Tuner to tune. Each needs a container named "mxnet". The default restartPolicy is Never.',
    ),
    runPolicy,
  })
  .describe('The MXNet cluster to run.');
export type MXJobSpec = z.infer<typeof spec>;

const MAY_REPEAT = new Set(['env', 'hostAliases', 'imagePullSecrets']);

/**
 * Kubernetes has since given these lists keys, but Kubeflow's last MXJob CRD has none, so a stored job may repeat an
 * entry. This removes the keys, and the empty default of a reference's name, which only a key needs.
 */
function allowRepeats(schema: OpenApiSchema, field = ''): OpenApiSchema {
  const unkeyed = MAY_REPEAT.has(field) && schema.items;
  return mapChildren(
    {
      ...schema,
      ...(unkeyed && { 'x-kubernetes-list-type': 'atomic', 'x-kubernetes-list-map-keys': undefined }),
      ...(schema.default === '' && { default: undefined }),
    },
    allowRepeats,
  );
}

export const MXJob = defineTrainingKind({
  kind: 'MXJob',
  description:
    'A distributed MXNet run. Its replicas find each other through MX_CONFIG and the DMLC variables.',
  framework: 'mxnet',
  spec,
  replicaField: 'mxReplicaSpecs',
  replicaTypes: ['Scheduler', 'Server', 'Worker', 'TunerTracker', 'TunerServer', 'Tuner'],
  anyReplicaType: true,
  caseCorrected: ['Scheduler', 'Server', 'Worker'],
  mainContainer: 'mxnet',
  port: { name: 'mxjob-port', number: 9091 },
  defaultRestartPolicy: 'Never',
  adjustSchema: allowRepeats,
});
