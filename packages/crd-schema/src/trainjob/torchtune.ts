// A torch job whose command is exactly `tune run` has the rest of its command line chosen for it.

/** The models that have a torchtune config, with what each of them can do. */
export const TORCHTUNE_MODELS: Readonly<
  Record<string, { readonly multiNode: boolean; readonly qlora: 'never' | 'one-device' | 'always' }>
> = {
  'llama3_2/1B': { multiNode: false, qlora: 'one-device' },
  'llama3_2/3B': { multiNode: false, qlora: 'one-device' },
  'qwen2_5/1.5B': { multiNode: false, qlora: 'never' },
  'llama3_3/70B': { multiNode: true, qlora: 'always' },
};

const RUNTIME_SETTINGS = [
  'output_dir',
  'tokenizer.path',
  'tokenizer.merges_file',
  'checkpointer.checkpoint_dir',
];

export function isTorchtuneCommand(command: readonly string[] | undefined): boolean {
  return command?.length === 2 && command[0] === 'tune' && command[1] === 'run';
}

/** Whether this `key=value` is a path in the runtime's volume. Those come from the runtime's command, not from the job. */
export function isTorchtuneRuntimeSetting(word: string): boolean {
  return RUNTIME_SETTINGS.includes(word.split('=', 1)[0] ?? '');
}

export interface TorchtuneRun {
  /** From the runtime's name: `torchtune-llama3.2-1b` gives `llama3_2/1B`. Empty if the name does not have three parts. */
  readonly model: string;
  readonly method: 'full' | 'lora' | 'qlora';
  readonly isSingleDevice: boolean;
  /** The first argument of `tune run`. */
  readonly recipe: string;
  /** The value of `--config`. */
  readonly config: string;
}

/** `processes` and `gpus` are those of one node. */
export function torchtuneRun(
  runtimeName: string,
  args: readonly string[],
  {
    nodes,
    processes,
    gpus,
  }: { readonly nodes: number; readonly processes: number | 'auto'; readonly gpus: number },
): TorchtuneRun {
  const [, family, size] = /^[^-]*-([^-]*)-([^-]*)$/.exec(runtimeName) ?? [];
  const model = family === undefined ? '' : `${family.replaceAll('.', '_')}/${size?.toUpperCase()}`;
  const method = methodOf(args);
  const isSingleDevice = nodes === 1 && (processes === 1 || gpus === 1);
  const variant = isSingleDevice ? '_single_device' : nodes > 1 ? '_multinode' : '';
  return {
    model,
    method,
    isSingleDevice,
    recipe: `${method === 'full' ? 'full' : 'lora'}_finetune_${isSingleDevice ? 'single_device' : 'distributed'}`,
    config: `${model}_${method}${variant}`,
  };
}

function methodOf(args: readonly string[]): TorchtuneRun['method'] {
  const isOn = (setting: string): boolean =>
    args.some((word) => {
      const [, key = '', value = ''] = /^([^=]*)=(.*)$/s.exec(word) ?? [];
      return key.includes(setting) && value.trim().toLowerCase() === 'true';
    });
  if (isOn('model.quantize_base') && !isOn('model.use_dora')) return 'qlora';
  return args.some((word) => word.includes('model.lora_attn_modules')) ? 'lora' : 'full';
}
