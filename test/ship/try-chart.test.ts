import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { afterEach, expect, jest, test } from '@jest/globals';
import { type Command, run, spawnChild } from '@muster/local-cluster';

// The first run installs PyTorch.
jest.setTimeout(1_200_000);

const cwd = fileURLToPath(new URL('../../', import.meta.url));
const env = { ...process.env, KUBECONFIG: '/dev/null' };
/** What `npm start -- chart` runs. */
const TRY_CHART: Command = [process.execPath, 'tools/workspace/run.js', 'tools/demo/src/main.ts', 'chart'];

let demo: ReturnType<typeof spawnChild> | undefined;
afterEach(() => demo?.kill());

/** Starts the demo, and resolves to its output up to the first line that has `words`. */
async function startAndReadUntil(words: string): Promise<string> {
  demo = spawnChild(TRY_CHART, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const errors = text(demo.child.stderr as Readable);
  let output = '';
  for await (const line of createInterface({ input: demo.child.stdout as Readable })) {
    output += `${line}\n`;
    if (line.includes(words)) return output;
  }
  throw new Error(`The demo ended before it printed "${words}":\n${output}${await errors}`);
}

function interrupt() {
  demo?.child.stdout?.resume();
  demo?.child.kill('SIGINT');
  return demo?.exited;
}

test('npm start -- chart installs the chart, the commands that it prints work, and Ctrl-C removes the cluster', async () => {
  const output = await startAndReadUntil('helm upgrade');
  for (const app of ['training-operator', 'rss-operator', 'webhook-server'])
    expect(output).toMatch(new RegExp(`^muster-${app} +2/2 `, 'm'));

  const [, kubeconfig = ''] = /export KUBECONFIG=(\S+)/.exec(output) ?? [];
  const suggested = output.slice(output.indexOf('In another terminal')).match(/^ {2}\S.*/gm) ?? [];
  const script = [...suggested, 'kubectl muster wait rss/demo --timeout 10m'].join('\n');
  const printed = await run(['bash', '-exc', script], { cwd, env: { ...env, HOME: `${kubeconfig}.home` } });
  expect(printed).toContain('rank 1 of 2 ends with weight sum');
  expect(printed).toMatch(/^ddp +PyTorchJob +Succeeded/m);
  expect(printed).toContain('REVISION: 2');
  expect(printed).toContain('remoteshuffleservice/demo is running');

  expect(await interrupt()).toMatchObject({ code: 0 });
  expect(existsSync(kubeconfig)).toBe(false);
});

test('Ctrl-C while the images are being built ends the run as interrupted', async () => {
  await startAndReadUntil('Building the images');
  expect(await interrupt()).toMatchObject({ code: 130 });
});

test.each([
  ['--context=mine', 'for yours, see docs/tutorial.md'],
  ['--control-plane', 'leave out --control-plane'],
  ['--image=no-such-image', '--image: there is no stand-in for no-such-image'],
])('npm start -- chart %s is refused', async (flag, message) => {
  await expect(run([...TRY_CHART, flag], { cwd, env })).rejects.toThrow(message);
});
