import { Readable } from 'node:stream';
import type { run } from '@muster/command-line';

/**
 * What `kubectl muster` accepts, read from its help: each command with its arguments (`logs <>...`), and each spelling
 * of each flag (`logs -c <>`). The names of placeholders are left out, because users do not type them.
 */
export async function commandsOf(runCommand: typeof run): Promise<string[]> {
  async function helpOf(...command: string[]): Promise<string> {
    let text = '';
    const sink = { write: (chunk: string, done?: () => void) => ((text += chunk), done?.()) };
    const { signal } = new AbortController();
    const argv = [...command, '--help'];
    await runCommand({
      version: '0',
      argv,
      env: {},
      stdin: () => Readable.from([]),
      stdout: sink,
      stderr: sink,
      signal,
    });
    return text;
  }
  const unnamed = (text = '') => text.replace(/(?<=[<[])[^>\]]*?(?=(\.\.\.)?[>\]])/g, '');
  const flagsIn = (help: string, command: string): string[] =>
    [...help.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)( [<[]\S+)?/gm)].flatMap(([, short, long, value]) =>
      [short ?? [], long].flat().map((name) => `${command} ${name}${unnamed(value)}`.trim()),
    );

  const overview = await helpOf();
  const listing = overview.split('Commands:')[1]?.split('\n\n')[0] ?? '';
  const accepted = flagsIn(overview, '');
  for (const [, command = '', parameters] of listing.matchAll(
    /^ {2}(\w+)(?: \[options])?((?: [<[]\S+)*)/gm,
  )) {
    accepted.push(command + unnamed(parameters));
    if (command !== 'help') accepted.push(...flagsIn(await helpOf(command), command));
  }
  return accepted;
}
