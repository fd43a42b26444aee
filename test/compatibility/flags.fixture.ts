import type { FlagSpecs, parseFlags } from '@muster/controller-runtime';

/** A command line that the release accepted, and the values that it gave. With no `argv`, they are the defaults. */
export interface FlagSample {
  readonly app: string;
  readonly argv: readonly string[];
  readonly values: object;
}

const TEXTS = [
  'muster/stall-timeout=30m',
  'kubeflow.org=owner',
  '90s',
  ':9090',
  '7',
  'debug',
  'https://127.0.0.1:8443',
];

/** Gives `undefined` if the command line is refused. */
function valuesOf(parse: typeof parseFlags, specs: FlagSpecs, argv: readonly string[]) {
  try {
    const parsed = parse(specs, argv);
    return parsed.kind === 'run' ? parsed.values : undefined;
  } catch {
    return undefined;
  }
}

const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));

/** The defaults of an app's flags, and a sample of each flag with each of its choices. */
export function sampleFlags(app: string, specs: FlagSpecs, parse: typeof parseFlags): FlagSample[] {
  const sample = (argv: string[], name?: string): FlagSample[] => {
    const parsed = valuesOf(parse, specs, argv);
    if (!parsed) return [];
    return [{ app, argv, values: asJson(name ? { [name]: parsed[name] } : parsed) }];
  };
  const samplesOf = ([name, { placeholder, choices }]: [string, FlagSpecs[string]]): FlagSample[] => {
    if (!placeholder) return [...sample([`--${name}`], name), ...sample([`-${name}=false`], name)];
    if (choices) return choices.flatMap((choice) => sample([`--${name}=${choice}`], name));
    const [first] = TEXTS.flatMap((text) => sample([`--${name}`, text], name));
    if (!first) throw new Error(`No text in TEXTS is a value of --${name}. Add one.`);
    return [first];
  };
  return [...sample([]), ...Object.entries(specs).flatMap(samplesOf)];
}

/** The samples that `specs` refuse or read differently, each with the reason. */
export function brokenFlags(
  samples: readonly FlagSample[],
  specs: FlagSpecs,
  parse: typeof parseFlags,
): string[] {
  return samples.flatMap(({ argv, values }) => {
    const parsed = valuesOf(parse, specs, argv);
    if (!parsed) return `${argv.join(' ')} is refused`;
    return Object.entries(values).flatMap(([name, value]) => {
      const [was, is] = [JSON.stringify(value), JSON.stringify(parsed[name])];
      return was === is ? [] : `${argv.join(' ') || 'the default'} gives ${name} the value ${is}, not ${was}`;
    });
  });
}
