import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, describe, expect, test } from '@jest/globals';
import { read, ROOT, runIn, scratch } from './workspace.fixture.ts';

const folder = scratch();

/** Runs a snippet with the exports of one file of tools/workspace in `tool`, and resolves to what it prints. */
function withTool(file, code) {
  const url = pathToFileURL(join(ROOT, 'tools/workspace', file));
  return runIn(folder, [
    process.execPath,
    '--input-type=module',
    '-e',
    `import * as tool from '${url}'; ${code}`,
  ]);
}

describe('the runner behind npm test', () => {
  const stage = (name, script, needs) => ({ name, needs, cwd: folder, command: ['sh', '-c', script] });
  const run = (limit, ...stages) =>
    withTool(
      'stages.js',
      `const options = { limit: ${limit}, live: false, signal: new AbortController().signal };
       console.log('passed:', await tool.runStages(${JSON.stringify(stages)}, options));`,
    );

  test('overlaps stages, and prints the output of each in one piece', async () => {
    // Each waits for a file from the other, so neither could end if they ran in turn.
    const meet = (own, other) =>
      stage(own, `echo ${own}1; touch ${own}; until [ -e ${other} ]; do sleep 0.05; done; echo ${own}2`);
    const output = await run(2, meet('a', 'b'), meet('b', 'a'));
    for (const text of ['\na1\na2\n', '\nb1\nb2\n', 'passed: true']) expect(output).toContain(text);
  });

  test('fails if one stage fails, and runs every stage that does not need that one', async () => {
    const output = await run(
      1,
      stage('bad', 'exit 3'),
      stage('after', 'true', ['bad']),
      stage('other', 'true'),
    );
    expect(output).toMatch(/^bad +FAILED.*\nafter +NOT RUN\nother +ok[^]*passed: false/m);
  });

  test('does not give the turn of a waiting stage to a later one', async () => {
    const output = await run(
      2,
      stage('build', 'true'),
      stage('long', 'true', ['build']),
      stage('short', 'true'),
    );
    expect(output.match(/(?<=^Started: ).*/gm)).toEqual(['build', 'long', 'short']);
  });

  test('gives each stage a session, and so a share of the CPU, of its own', async () => {
    // A new session begins with a process group that has its leader's id.
    const startsSession = stage('leader', 'kill -s 0 -- -$$');
    expect(await run(1, startsSession)).toContain('passed: true');
  });

  test('when interrupted, ends the workers of a stage too', async () => {
    const worker = `trap 'echo worker ended; exit' TERM; kill -INT $PPID; for _ in $(seq 300); do sleep 0.1; done`;
    const output = await withTool(
      'stages.js',
      `const interrupt = new AbortController();
       process.once('SIGINT', () => interrupt.abort());
       const stages = [${JSON.stringify(stage('parent', `(${worker}) & wait`))}];
       console.log('passed:', await tool.runStages(stages, { limit: 1, live: false, signal: interrupt.signal }));`,
    );
    expect(output).toMatch(/worker ended[^]*passed: false/);
  });

  test('fails if a stage cannot be started', async () => {
    const output = await run(1, { ...stage('lost', 'true'), cwd: join(folder, 'missing') });
    expect(output).toMatch(/ENOENT[^]*passed: false/);
  });
});

describe('a build', () => {
  const name = basename(folder);
  afterAll(() => rmSync(join(ROOT, 'node_modules/.cache/muster/stamps', `${name}.json`), { force: true }));

  test('is skipped until an input changes or an output is removed', async () => {
    const [input, output] = [join(folder, 'input'), join(folder, 'output')];
    const build = () =>
      withTool(
        'stamps.js',
        `await tool.buildIfChanged('${name}', async () => {
           (await import('node:fs')).copyFileSync('input', 'output');
           console.log('built');
           return ${JSON.stringify({ inputs: [input], outputs: [output] })};
         });`,
      );

    writeFileSync(input, 'one');
    expect([await build(), await build()]).toEqual(['built\n', '']);
    writeFileSync(input, 'two');
    expect([await build(), read(output)]).toEqual(['built\n', 'two']);
    rmSync(output);
    expect([await build(), existsSync(output)]).toEqual(['built\n', true]);
  });
});

describe('the web page', () => {
  const inputsOf = (app) =>
    JSON.parse(read(ROOT, 'node_modules/.cache/muster/stamps/apps', app, 'dist/main.js.json')).map(
      ([path]) => path,
    );
  const hasPage = (app) => read(ROOT, 'apps', app, 'dist/main.js').includes('Where the time went');

  test("is in the plugin's bundle, which is built again when a component or a style changes", async () => {
    // nx may have restored the bundle from its cache, which writes no stamp.
    await runIn(ROOT, [process.execPath, 'tools/workspace/bundle.js', 'apps/kubectl-muster']);
    const sources = ['app.tsx', 'styles/theme.css'].map((file) => join(ROOT, 'packages/web-page/src', file));
    expect(inputsOf('kubectl-muster')).toEqual(expect.arrayContaining(sources));
    expect(
      ['kubectl-muster', 'training-operator', 'trainjob-operator', 'rss-operator', 'webhook-server'].filter(
        hasPage,
      ),
    ).toEqual(['kubectl-muster']);
  });
});

test("trainjob-operator's bundle holds none of the frameworks of kubeflow.org", () => {
  // A bundle is minified, so each framework is known by a text that only its code has.
  const texts = [
    'TF_CONFIG',
    'PET_RDZV',
    'WORKER_ADDRS',
    'PADDLE_',
    'jaxjob-port',
    'MX_CONFIG',
    'kubexec.sh',
    'discover_hosts',
  ];
  const textsIn = (app) => {
    const bundle = read(ROOT, 'apps', app, 'dist/main.js');
    return texts.filter((text) => bundle.includes(text));
  };
  expect(textsIn('training-operator')).toEqual(texts);
  expect(textsIn('trainjob-operator')).toEqual([]);
});
