import {
  describeKinds,
  type Destination,
  formatProblem,
  isWorkload,
  type KnownRuntimes,
  type Manifest,
  namespaceDefaultsIn,
  type Problem,
  readManifests,
  runtimesIn,
  unservedWarnings,
  validateFor,
} from '@muster/manifests';
import { Option } from 'commander';
import type { Context } from './context.ts';
import { CommandError, ExitCode } from './exit.ts';
import { repeated } from './options.ts';
import { type Line, styled } from './terminal/line.ts';
import { oneLine } from './terminal/text.ts';

export function filenameOption(): Option {
  return new Option('-f, --filename <file>', 'a file, a folder, or - for standard input; may be repeated')
    .argParser(repeated)
    .makeOptionMandatory();
}

export function lenientOption(): Option {
  return new Option(
    '--lenient',
    'only warn of pod fields and values that a later Kubernetes or a webhook may make valid',
  );
}

export interface Checked {
  readonly manifests: readonly Manifest[];
  readonly problems: readonly Problem[];
  readonly skippedFiles: readonly string[];
}

interface CheckOptions extends Pick<Destination, 'lenient' | 'settings'> {
  /** Gives more runtimes than those in the files, which win over them, or says what it means that one is absent. */
  readonly moreRuntimes?:
    ((manifests: readonly Manifest[]) => KnownRuntimes | Promise<KnownRuntimes>) | undefined;
}

/** Reads and validates what `-f` names, and sets the exit code. At least one manifest must be `isWanted`. */
export async function checkFiles(
  context: Context,
  paths: readonly string[],
  { lenient, settings, moreRuntimes }: CheckOptions,
  isWanted = isWorkload,
): Promise<Checked> {
  const {
    manifests,
    problems: unread,
    skippedFiles = [],
  } = await readManifests(paths, () => context.host.stdin());
  // Succeeding with nothing checked would hide a wrong path or a misspelt kind.
  if (unread.length === 0 && !manifests.some(isWanted)) {
    const kinds = [...new Set(manifests.map(({ object }) => `${object.apiVersion} ${object.kind}`))];
    const found = kinds.length > 0 ? `only ${kinds.slice(0, 5).join(', ')}` : 'nothing';
    throw new CommandError(
      `no training job or shuffle service in ${paths.join(', ')}: found ${found}; Muster serves ${describeKinds()}`,
    );
  }
  // Not `context.namespace`, which would read the kubeconfig.
  const namespace = context.options.namespace || undefined;
  const { runtimes = [], absentRuntime } = (await moreRuntimes?.(manifests)) ?? {};
  const destination = {
    lenient,
    settings,
    namespace,
    namespaceDefaults: namespaceDefaultsIn(manifests),
    runtimes: [...runtimes, ...runtimesIn(manifests)],
    absentRuntime,
  };
  const problems = [
    ...unread,
    ...manifests.flatMap((manifest) => [
      ...validateFor(destination, manifest),
      ...unservedWarnings(manifest),
    ]),
  ];
  if (problems.some(({ severity }) => severity === 'error'))
    context.exitCode = unread.some(({ line }) => line === undefined) ? ExitCode.error : ExitCode.failed;
  return { manifests, problems, skippedFiles };
}

export function problemLine(problem: Problem): Line {
  return styled(problem.severity === 'error' ? 'red' : 'yellow', oneLine(formatProblem(problem)));
}
