import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from '@jest/globals';
import { allKinds, crdsYaml, trainerKinds } from '@muster/crd-schema';
import { appCommand } from '@muster/local-cluster';

const deno = createRequire(import.meta.url).resolve('deno/bin.cjs');

describe.each([
  ['Node', []],
  ['Deno', [deno, 'run', '-A', '--no-lock']],
])('the bundled crds command under %s', (_, runtime) => {
  function start(...args) {
    const [node, ...bundle] = appCommand('kubectl-muster');
    const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1' };
    const child = spawn(node, [...runtime, ...bundle, 'crds', ...args], { env });
    return { stdout: child.stdout, ending: Promise.all([text(child.stderr), once(child, 'exit')]) };
  }

  it('sends all of its output through a pipe', async () => {
    const { stdout, ending } = start();
    expect((await text(stdout)) === crdsYaml([...allKinds, ...trainerKinds])).toBe(true);
    expect(await ending).toEqual([expect.stringMatching(/^[^\n]*--no-trainjob[^\n]*\n$/), [0, null]]);
  });

  it('ends quietly when its reader closes the pipe', async () => {
    const { stdout, ending } = start('--no-trainjob');
    await once(stdout, 'data');
    stdout.destroy();
    expect(await ending).toEqual(['', [0, null]]);
  });
});
