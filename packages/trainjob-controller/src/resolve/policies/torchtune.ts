import { isTorchtuneRuntimeSetting, torchtuneRun } from '@muster/crd-schema';
import { RENDEZVOUS_PORT, type TrainerPolicy } from '../policy.ts';
import { processesPerNode, rankEnv } from './torch.ts';

/** `tune run` takes the first node's address as an argument, and not from `PET_MASTER_ADDR`. */
export const torchtune: TrainerPolicy = (training) => {
  const { trainer, nodes, gpus, firstHost, runtimeName, runtimeCommand } = training;
  const processes = processesPerNode(training);
  const numProcPerNode = processes === 'auto' ? gpus : processes;
  const { recipe, config } = torchtuneRun(runtimeName, { ...trainer, numProcPerNode }, training);
  const command = [
    ...['tune', 'run'],
    ...(nodes * numProcPerNode > 1 ? [`--rdzv_endpoint=${firstHost}:${RENDEZVOUS_PORT}`] : []),
    ...[recipe, '--config', config],
    ...runtimeCommand.filter(isTorchtuneRuntimeSetting),
  ];
  return { port: RENDEZVOUS_PORT, env: [...(trainer.env ?? []), ...rankEnv(training)], replace: { command } };
};
