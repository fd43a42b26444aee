import { parseDuration } from '@muster/kubernetes-api';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseTemplate, type Template } from './jsonpath/template.ts';

export interface GlobalOptions {
  readonly namespace?: string | undefined;
  readonly context?: string | undefined;
  readonly kubeconfig?: string | undefined;
  readonly as?: string | undefined;
  readonly asGroup?: readonly string[] | undefined;
  readonly asUid?: string | undefined;
  /** In milliseconds. 0 is no limit. */
  readonly requestTimeout?: number | undefined;
}

export const repeated = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

export function addGlobalOptions(program: Command): Command {
  return program
    .option('-n, --namespace <name>', "the namespace, if not the context's")
    .option('--context <name>', 'the kubeconfig context to use')
    .option('--kubeconfig <file>', 'the kubeconfig file to use')
    .option('--as <user>', 'act as this user or service account')
    .option('--as-group <group>', 'act as a member of this group; may be repeated', repeated)
    .option('--as-uid <uid>', 'act as the user with this uid')
    .option('--request-timeout <duration>', 'give up one request after this long (default: 30s)', duration);
}

export function outputOption(formats: readonly string[] = ['json', 'yaml']): Option {
  return new Option('-o, --output <format>', 'print for a program, with jsonpath=TEMPLATE or in a format')
    .choices(formats)
    .argParser((text): string | Template => {
      if (formats.includes(text)) return text;
      const template = /^jsonpath=(.+)$/s.exec(text)?.[1];
      if (template) return flagParser(parseTemplate)(template);
      throw new InvalidArgumentError(
        `Allowed choices are ${formats.join(', ')}, or a template such as jsonpath='{.metadata.name}'.`,
      );
    });
}

/** Makes a parser's `SyntaxError` a usage error, which commander prints with the flag's name. */
export function flagParser<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw error instanceof SyntaxError ? new InvalidArgumentError(`In it, ${error.message}.`) : error;
    }
  };
}

/** Reads a flag's value into milliseconds. */
export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined || ms < 0)
    throw new InvalidArgumentError('Write a duration such as 90s, 15m or 1h30m.');
  return ms;
}

/** The end of a command's help. Each example is what follows `kubectl muster`, and what it does. */
export function examples(...pairs: readonly (readonly [string, string])[]): string {
  return `\nExamples:\n${pairs.map(([args, does]) => `  # ${does}\n  kubectl muster ${args}`).join('\n\n')}`;
}

/**
 * For `command.argument(...NAME_ARGUMENT)`. Completion offers object names for every argument that is called `name`.
 */
export const NAME_ARGUMENT = ['<name...>', 'NAME, KIND/NAME or KIND NAME'] as const;

export function timeoutOption(): Option {
  return new Option('--timeout <duration>', 'give up after this long, such as 30m; 0 checks once').argParser(
    duration,
  );
}

/** Reads a whole number. */
export function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (/^-?\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Write a whole number, ${least} or more.`);
  };
}
