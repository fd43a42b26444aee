import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';
import { type Command, eventually, run, spawnChild } from '@muster/local-cluster';
import { examplePath } from './node.fixture.ts';

const NPM_START: Command = [process.execPath, 'tools/workspace/run.js', 'tools/demo/src/main.ts'];

test('npm start runs a TrainJob with its claim, and keeps a cluster on which the commands that it prints train with the SDK', async () => {
  const { child, exited, kill } = spawnChild(
    [...NPM_START, examplePath('trainjob-initializer.yaml'), '--keep'],
    {
      cwd: fileURLToPath(new URL('../../', import.meta.url)),
      env: { ...process.env, KUBECONFIG: '/dev/null' },
      stdio: ['ignore', 'pipe', 'pipe'],
    },
  );
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk) => (output += chunk));
  try {
    await eventually(
      'the job or the command to end',
      () => expect(child.exitCode ?? output.match(/^TrainJob dataset .*/m)).not.toBeNull(),
      600_000,
    );
    expect(output).toContain('TrainJob dataset succeeded.');
    expect(output).toContain('dataset-node-0-1 | rank 1 of 2: sum 5050');

    const commands = [/^ {2}(export KUBECONFIG.*)/m, /Kubeflow's SDK, run there: (.*)/].map(
      (pattern) => pattern.exec(output)?.[1],
    );
    expect(commands).not.toContain(undefined);
    expect(await run(['sh', '-ec', commands.join('\n')])).toMatch(
      /node-1 \| rank 1 of 2 ends with .*\nThe TrainJob \w+ is Complete/,
    );

    child.kill('SIGINT');
    expect(await exited).toMatchObject({ code: 0 });
  } finally {
    await kill();
  }
}, 1_200_000);
