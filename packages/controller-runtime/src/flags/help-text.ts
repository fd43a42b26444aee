import { Help } from 'commander';
import { type Flag, flag, type FlagSpecs } from './flag.ts';

export interface Usage {
  readonly name: string;
  readonly summary: string;
  readonly specs: FlagSpecs;
}

const WIDTH = 100;
const INDENT = ' '.repeat(6);

/** The answer to `--help`, with the flags in the order of their declaration. It ends in a newline. */
export function helpText({ name, summary, specs }: Usage): string {
  const all = {
    ...specs,
    help: flag.boolean({ help: 'Show this help.' }),
    version: flag.boolean({ help: 'Show the version.' }),
  };
  return [
    summary,
    '',
    `Usage: ${name} [flags]`,
    '',
    'Flags take one dash or two. Turn a switch off with --name=false.',
    '',
    ...Object.entries(all).flatMap(([flagName, spec]) => entry(flagName, spec)),
    '',
  ].join('\n');
}

function entry(name: string, { placeholder, help, choices, defaultText }: Flag): string[] {
  const sentences = [
    help,
    choices && `One of ${choices.join(', ')}.`,
    defaultText && `Default: ${defaultText}`,
  ];
  return [
    `  --${name}${placeholder ? ` <${placeholder}>` : ''}`,
    ...wrap(sentences.filter(Boolean).join(' ')),
  ];
}

function wrap(text: string): string[] {
  const lines = new Help().boxWrap(text, WIDTH - INDENT.length).split('\n');
  return lines.map((line) => INDENT + line);
}
