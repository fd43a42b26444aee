import {
  flag,
  type FlagValues,
  serverFlags,
  type SetupContext,
  UsageError,
} from '@muster/controller-runtime';
import { readJobDefaults } from '@muster/crd-schema';
import { defaultSettings, type Settings } from './settings.ts';

/** The flags of every operator that runs its jobs on the engine. */
export const engineFlags = {
  ...serverFlags,
  'leader-elect': flag.boolean({
    help: 'Write only while holding a Lease, so that a second replica can stand by.',
    default: false,
  }),
  'controller-threads': flag.integer({
    help: 'How many jobs of each kind are worked on at once. Unless given, more while some are slow.',
    min: 1,
    default: 16,
  }),
  'job-default': flag.list({
    help: 'A default for every job that does not set it, such as muster/stall-timeout=30m or muster/backoff-limit=6.',
    placeholder: 'key=value',
  }),
  'namespace-defaults': flag.boolean({
    help: "Take a Namespace's muster/ annotations as defaults for its jobs, which come before --job-default.",
    default: true,
  }),
  'keep-failure-logs': flag.boolean({
    help: "Read a failed pod's log to name its error, and keep its end in a ConfigMap that the job owns.",
    default: true,
  }),
  'restart-wrapper-image': flag.string({
    help: 'The image that gives pods the wrapper for restarts in place. Empty makes every job re-create its pods.',
    placeholder: 'image',
    default: defaultSettings.restartWrapperImage,
  }),
  'init-container-user': flag.integer({
    help: 'The user of the init containers that are added to a runAsNonRoot pod that names none. 0 sets no user.',
    min: 0,
    max: 2 ** 31 - 1,
    default: defaultSettings.initContainerUser,
  }),
  'init-container-inherits-resources': flag.boolean({
    help: "Give those init containers the main container's CPU and memory, for a LimitRange that refuses their own.",
    default: false,
  }),
};

export type EngineFlags = FlagValues<typeof engineFlags>;

export function engineSettings(flags: EngineFlags): Partial<Settings> {
  return {
    restartWrapperImage: flags['restart-wrapper-image'],
    initContainerUser: flags['init-container-user'],
    initContainerInheritsResources: flags['init-container-inherits-resources'],
    keepsFailureLogs: flags['keep-failure-logs'],
    jobDefaults: parseJobDefaults(flags['job-default']),
    readsNamespaceDefaults: flags['namespace-defaults'],
  };
}

/** Unless the flag is given, the runtime chooses the number. */
export function workersOf(flags: EngineFlags, { givenFlags }: SetupContext): number | undefined {
  return givenFlags?.has('controller-threads') === false ? undefined : flags['controller-threads'];
}

/** Parses the values of `--job-default`, in which a key's `muster/` prefix is optional. Throws `UsageError`. */
export function parseJobDefaults(pairs: readonly string[] = []): Record<string, string> {
  const entries = pairs.map((pair) => {
    const [, key, value] = /^(?:muster\/)?([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || value === undefined)
      throw new UsageError(`--job-default must be KEY=VALUE, not ${JSON.stringify(pair)}`);
    if (key === 'record' || key === 'restored' || key === 'restart-requested')
      throw new UsageError(`--job-default cannot set muster/${key}, which belongs to one job`);
    return [`muster/${key}`, value] as const;
  });
  const defaults = Object.fromEntries(entries);
  const [problem] = readJobDefaults(defaults).problems;
  if (problem)
    throw new UsageError(`--job-default ${problem.path.replace(/^.*?\[|]$/g, '')} ${problem.message}`);
  return defaults;
}
