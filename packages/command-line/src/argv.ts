import type { Command, Option } from 'commander';

/** The option that `word` names, if that option takes its value from the next word. */
export function flagAwaitingValue(word: string | undefined, command: Command): Option | undefined {
  return [...command.options, ...(command.parent?.options ?? [])].find(
    ({ short, long, required }) => required && word !== undefined && (word === short || word === long),
  );
}

/**
 * Rewrites two forms that kubectl accepts and commander does not: a subcommand's flag before the subcommand, and
 * `-n=name`.
 */
export function normalize(argv: readonly string[], program: Command): string[] {
  const words = argv.flatMap((word) => /^(-[a-z])=(.*)$/is.exec(word)?.slice(1) ?? word);
  const at = words.findIndex((word, index) => {
    const command = program.commands.find((each) => each.name() === word);
    if (!command || flagAwaitingValue(words[index - 1], command)) return false;
    return words
      .slice(0, index)
      .every((before, place) => before.startsWith('-') || flagAwaitingValue(words[place - 1], command));
  });
  return at < 0 ? words : [...words.slice(at, at + 1), ...words.toSpliced(at, 1)];
}
