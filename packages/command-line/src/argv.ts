import type { Command, Option } from 'commander';

/** The option that `word` names, if that option takes its value from the next word. */
export function flagAwaitingValue(word: string | undefined, command: Command): Option | undefined {
  return [...command.options, ...(command.parent?.options ?? [])].find(
    ({ short, long, required }) => required && word !== undefined && (word === short || word === long),
  );
}

/** The words before the first `--`, and the rest, which begins with that `--`. */
export function splitAtDashes(argv: readonly string[]): [own: string[], rest: string[]] {
  const at = argv.includes('--') ? argv.indexOf('--') : argv.length;
  return [argv.slice(0, at), argv.slice(at)];
}

/**
 * Rewrites the forms that kubectl accepts and commander does not: a subcommand's flag before the subcommand,
 * `-n=name` and `--wait=false`. What follows `--` is another program's command line, and is left as it is.
 */
export function normalize(argv: readonly string[], program: Command): string[] {
  const [own, rest] = splitAtDashes(argv);
  const words = own.flatMap((word) => /^(-[a-z])=(.*)$/is.exec(word)?.slice(1) ?? word);
  const commandNamed = (word: string | undefined) => program.commands.find((each) => each.name() === word);
  const at = words.findIndex((word, index) => {
    const command = commandNamed(word);
    if (!command || flagAwaitingValue(words[index - 1], command)) return false;
    return words
      .slice(0, index)
      .every((before, place) => before.startsWith('-') || flagAwaitingValue(words[place - 1], command));
  });
  const command = commandNamed(words[at]);
  if (!command) return [...words, ...rest];
  const others = words
    .toSpliced(at, 1)
    .flatMap((word, index, all) =>
      flagAwaitingValue(all[index - 1], command) ? word : respell(word, command),
    );
  return [command.name(), ...others, ...rest];
}

function respell(word: string, command: Command): string[] {
  const optionNamed = (name: string | undefined) => command.options.find(({ long }) => long === name);
  // Commander would take the next word for an optional value, whereas kubectl takes one only after `=`.
  const preset: unknown = optionNamed(word)?.presetArg;
  if (typeof preset === 'string') return [`${word}=${preset}`];
  const [, name, value] = /^--([a-z-]+)=(true|false)$/.exec(word) ?? [];
  const option = optionNamed(`--${name}`);
  if (!option || option.required || option.optional) return [word];
  if (value === 'true') return [`--${name}`];
  return optionNamed(`--no-${name}`) ? [`--no-${name}`] : [];
}
