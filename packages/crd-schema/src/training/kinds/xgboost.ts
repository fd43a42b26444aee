import * as z from 'zod';
import { defineTrainingKind } from '../kind.ts';
import { requiresType, singleReplica } from '../rules/roles.ts';
import { replicaSpecs, runPolicy } from '../spec.ts';

const spec = z
  .object({
    xgbReplicaSpecs: replicaSpecs(
      'The pods to run, by replica type: Master (required, with replicas: 1) and Worker. Each needs a ' +
        'container named "xgboost". The default restartPolicy is Never.',
    ),
    runPolicy,
  })
  .describe('The master and workers to run.');
export type XGBoostJobSpec = z.infer<typeof spec>;

export const XGBoostJob = defineTrainingKind({
  kind: 'XGBoostJob',
  description: 'A distributed XGBoost or LightGBM run. It succeeds when its master does.',
  framework: 'xgboost',
  spec,
  replicaField: 'xgbReplicaSpecs',
  replicaTypes: ['Master', 'Worker'],
  mainContainer: 'xgboost',
  port: { name: 'xgboostjob-port', number: 9999 },
  defaultRestartPolicy: 'Never',
  rules: [
    requiresType('xgbReplicaSpecs', 'Master'),
    singleReplica('xgbReplicaSpecs', 'Master', { explicit: true }),
  ],
});
