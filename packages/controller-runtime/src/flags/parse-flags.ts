import { parseArgs } from 'node:util';
import type { Flag, FlagSpecs, FlagValues } from './flag.ts';
import { nearest } from './nearest.ts';
import { UsageError } from './usage-error.ts';

export type ParsedFlags<Specs extends FlagSpecs> =
  | { readonly kind: 'run'; readonly values: FlagValues<Specs> }
  | { readonly kind: 'help' }
  | { readonly kind: 'version' };

/** Reads a command line, without the program's name, in the syntax of Go's `flag`. Throws `UsageError`. */
export function parseFlags<Specs extends FlagSpecs>(
  specs: Specs,
  argv: readonly string[],
): ParsedFlags<Specs> {
  const flags = new Map<string, Flag>(Object.entries(specs));
  const tokens = tokenize(flags, argv);
  const asks = (name: string): boolean =>
    !flags.has(name) && tokens.some((token) => token.kind === 'option' && token.name === name);
  if (asks('help') || asks('h')) return { kind: 'help' };
  if (asks('version')) return { kind: 'version' };

  const given = new Map<string, unknown>();
  for (const token of tokens) {
    if (token.kind === 'positional') throw strayArgument(flags, argv, token.index);
    if (token.kind !== 'option') continue;
    const spec = flags.get(token.name);
    if (!spec) throw unknownFlag(flags, token.name);
    const text = token.inlineValue ? token.value : separateValue(flags, token.name, argv[token.index + 1]);
    const value = spec.read(text, given.get(token.name));
    if (value === undefined) {
      throw new UsageError(`--${token.name} must be ${spec.allowed}, not ${JSON.stringify(text)}`);
    }
    given.set(token.name, value);
  }
  const values = Array.from(flags, ([name, spec]) => [name, given.get(name) ?? spec.default]);
  return { kind: 'run', values: Object.fromEntries(values) as FlagValues<Specs> };
}

type Flags = ReadonlyMap<string, Flag>;

function tokenize(flags: Flags, argv: readonly string[]) {
  // parseArgs would split `-name` into letters. This also alters values such as `-1`, so those are read from argv.
  const args = argv.map((arg) => arg.replace(/^-(?=[^-])/, '--'));
  const takingValues = [...flags].filter(([, spec]) => spec.placeholder !== undefined);
  const options = Object.fromEntries(takingValues.map(([name]) => [name, { type: 'string' } as const]));
  return parseArgs({ args, options, strict: false, tokens: true }).tokens;
}

function separateValue(flags: Flags, name: string, next: string | undefined): string {
  const spec = flags.get(name);
  if (spec?.placeholder === undefined) return 'true';
  // Go would take the next flag for the value, which is never what was meant.
  if (next === undefined || next.startsWith('--') || flags.has(flagName(next))) {
    throw new UsageError(`--${name} needs a value: ${spec.allowed}`);
  }
  return next;
}

function flagName(arg: string): string {
  return /^--?([^=]+)/.exec(arg)?.[1] ?? '';
}

function unknownFlag(flags: Flags, name: string): UsageError {
  const meant = nearest(name, [...flags.keys(), 'help', 'version']);
  const hint = meant ? `did you mean --${meant}?` : 'see --help';
  return new UsageError(`unknown flag --${JSON.stringify(name).slice(1, -1)}; ${hint}`);
}

function strayArgument(flags: Flags, argv: readonly string[], index: number): UsageError {
  const [before = '', stray = ''] = [argv[index - 1], argv[index]];
  const name = flagName(before);
  const spec = before.includes('=') ? undefined : flags.get(name);
  const meantAsValue = spec && spec.placeholder === undefined && /^(true|false)$/i.test(stray);
  const hint = meantAsValue
    ? `write --${name}=${stray.toLowerCase()}`
    : 'only flags are accepted, see --help';
  return new UsageError(`unexpected argument ${JSON.stringify(stray)}; ${hint}`);
}
