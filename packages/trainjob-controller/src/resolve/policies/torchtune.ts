import { isTorchtuneRuntimeSetting, torchtuneRun } from '@muster/crd-schema';
import { RENDEZVOUS_PORT, type TrainerPolicy } from '../policy.ts';
import { processesPerNode, rankEnv } from './torch.ts';

/** `tune run` takes the first node's address as an argument, and not from `PET_MASTER_ADDR`. */
export const torchtune: TrainerPolicy = (training) => {
  const { trainer, nodes, gpus, firstHost, runtimeName, runtimeCommand } = training;
  const processes = processesPerNode(training);
  const isDistributed = nodes > 1 || (processes === 'auto' ? gpus : processes) > 1;
  const { recipe, config } = torchtuneRun(runtimeName, trainer.args ?? [], { nodes, processes, gpus });
  const command = [
    ...['tune', 'run'],
    ...(isDistributed ? [`--rdzv_endpoint=${firstHost}:${RENDEZVOUS_PORT}`] : []),
    ...[recipe, '--config', config],
    ...runtimeCommand.filter(isTorchtuneRuntimeSetting),
  ];
  return { port: RENDEZVOUS_PORT, env: [...(trainer.env ?? []), ...rankEnv(training)], replace: { command } };
};
