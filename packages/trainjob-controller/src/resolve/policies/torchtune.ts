import { RENDEZVOUS_PORT, type TrainerPolicy, type Training } from '../policy.ts';
import { processesPerNode, rankEnv } from './torch.ts';

/** They point into the volume that the runtime's initializers fill, so they are kept from the runtime's command. */
const RUNTIME_SETTINGS = [
  'output_dir',
  'tokenizer.path',
  'tokenizer.merges_file',
  'checkpointer.checkpoint_dir',
];

export const isTorchtune = ({ trainer: { command = [] } }: Training): boolean =>
  command.length === 2 && command[0] === 'tune' && command[1] === 'run';

/** `tune run` takes the first node's address as an argument, and not from `PET_MASTER_ADDR`. */
export const torchtune: TrainerPolicy = (training) => {
  const { trainer, nodes, gpus, firstHost, runtimeName, runtimeCommand } = training;
  const processes = processesPerNode(training);
  const needsRendezvous = nodes > 1 || (processes === 'auto' ? gpus : processes) > 1;
  const isOneDevice = nodes === 1 && (processes === 1 || gpus === 1);
  const method = nodes > 1 ? 'full' : methodOf(trainer.args ?? []);
  const variant = isOneDevice ? '_single_device' : nodes > 1 ? '_multinode' : '';
  const command = [
    ...['tune', 'run'],
    ...(needsRendezvous ? [`--rdzv_endpoint=${firstHost}:${RENDEZVOUS_PORT}`] : []),
    `${method === 'full' ? 'full' : 'lora'}_finetune_${isOneDevice ? 'single_device' : 'distributed'}`,
    ...['--config', `${modelOf(runtimeName)}_${method}${variant}`],
    ...runtimeCommand.filter((item) => RUNTIME_SETTINGS.includes(item.split('=')[0] ?? '')),
  ];
  return { port: RENDEZVOUS_PORT, env: [...(trainer.env ?? []), ...rankEnv(training)], replace: { command } };
};

function methodOf(args: readonly string[]): 'full' | 'lora' | 'qlora' {
  const isOn = (setting: string) => args.some((arg) => arg.toLowerCase() === `${setting}=true`);
  if (isOn('model.quantize_base') && !isOn('model.use_dora')) return 'qlora';
  return args.some((arg) => arg.includes('model.lora_attn_modules')) ? 'lora' : 'full';
}

function modelOf(runtimeName: string): string {
  const [, family = '', size = ''] = runtimeName.split('-');
  return `${family.replaceAll('.', '_')}/${size.toUpperCase()}`;
}
