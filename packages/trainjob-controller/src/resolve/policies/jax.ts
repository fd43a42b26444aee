import { envVars, POD_INDEX, RENDEZVOUS_PORT, type TrainerPolicy } from '../policy.ts';

export const jax: TrainerPolicy = ({ nodes, firstHost }) => ({
  port: RENDEZVOUS_PORT,
  env: envVars({
    JAX_NUM_PROCESSES: nodes,
    JAX_PROCESS_ID: POD_INDEX,
    JAX_COORDINATOR_ADDRESS: `${firstHost}:${RENDEZVOUS_PORT}`,
  }),
});
