import { expect, test } from '@jest/globals';
import { run } from '@muster/command-line';
import { commandsOf } from './commands.fixture.ts';
import { readReleased } from './released.fixture.ts';

async function missingFrom(runCommand) {
  const current = await commandsOf(runCommand);
  // An argument that has become optional can still be given.
  const accepted = [...current, ...current.map((each) => each.replace(/^(\w+) \[\.\.\.]$/, '$1 <...>'))];
  return readReleased('commands').filter((each) => !accepted.includes(each));
}

test('kubectl muster has every released command and flag', async () => {
  expect(await missingFrom(run)).toEqual([]);
});

test('the check notices a short flag that is gone, a switch that now needs a value, and a renamed command', async () => {
  const edit = (help) =>
    help
      .replace('-p, --previous', '--previous')
      .replace('--timestamps', '--timestamps <how>')
      .replace(/^ {2}resume/m, '  unsuspend');
  const changed = (host) =>
    run({ ...host, stdout: { write: (text, done) => host.stdout.write(edit(text), done) } });
  expect(await missingFrom(changed)).toEqual(
    expect.arrayContaining(['logs -p', 'logs --timestamps', 'resume <...>']),
  );
});
