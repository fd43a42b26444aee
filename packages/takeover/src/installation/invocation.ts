import { type FlagSpecs, type FlagValues, parseFlags, UsageError } from '@muster/controller-runtime';
import { type Deployment, isMusters, mainContainer } from './deployment.ts';

export interface Invocation<Specs extends FlagSpecs> {
  readonly flags: FlagValues<Specs>;
  readonly env: Readonly<Record<string, string>>;
}

/** The flags and environment that a Deployment gives its program. Throws `UsageError`. */
export function invocationOf<Specs extends FlagSpecs>(
  deployment: Deployment,
  program: string,
  specs: Specs,
): Invocation<Specs> {
  const { command = [], args = [], env: variables = [] } = mainContainer(deployment, program) ?? {};
  const known = new Map<string, string>();
  const expand = (text: string): string =>
    text.replace(/\$\$|\$\(([^)]+)\)/g, (whole, name?: string) => (name ? (known.get(name) ?? whole) : '$'));
  for (const { name, value = '', valueFrom } of variables) {
    if (!valueFrom) known.set(name, expand(value));
    else if (valueFrom.fieldRef?.fieldPath === 'metadata.namespace')
      known.set(name, deployment.metadata.namespace ?? '');
  }
  // Muster's `command` holds Node or Deno with its own flags, and the script. Only `args` is meant for the program.
  const words = isMusters(deployment.metadata) ? args : [...command.slice(1), ...args];
  const parsed = parseFlags(specs, words.map(expand));
  if (parsed.kind !== 'run') throw new UsageError(`--${parsed.kind} makes it exit at once`);
  return { flags: parsed.values, env: Object.fromEntries(known) };
}
