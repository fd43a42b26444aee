import { envVars, POD_INDEX, RENDEZVOUS_PORT, type TrainerPolicy } from '../policy.ts';

export const xgboost: TrainerPolicy = ({ nodes, firstHost, gpus }) => ({
  port: RENDEZVOUS_PORT,
  env: envVars({
    DMLC_TRACKER_URI: firstHost,
    DMLC_TRACKER_PORT: RENDEZVOUS_PORT,
    DMLC_TASK_ID: POD_INDEX,
    DMLC_NUM_WORKER: nodes * Math.max(gpus, 1),
  }),
});
