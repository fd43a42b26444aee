import { expect, test } from '@jest/globals';
import { findTool } from '@muster/local-cluster';
import { parse } from 'yaml';
import { read, ROOT, runIn, tool } from './workspace.fixture.ts';

const WORKFLOW = '.github/workflows/ci.yml';
const SERVERS = ['rss-operator', 'training-operator', 'trainjob-operator', 'webhook-server'];

const nx = async (...args) => JSON.parse(await runIn(ROOT, [tool('nx'), ...args]));
const affectedBy = (file) => nx('show', 'projects', '--affected', `--files=${file}`, '--json');

test.each([
  ['rss-controller', ['rss-operator']],
  ['trainjob-controller', ['trainjob-operator']],
  ['crd-schema', SERVERS],
])('of the servers, a change in %s affects %j', async (name, servers) => {
  const affected = await affectedBy(`packages/${name}/src/index.ts`);
  expect(SERVERS.filter((server) => affected.includes(server))).toEqual(servers);
  expect(affected).toEqual(expect.arrayContaining([name, 'control-plane-tests', 'package-tests']));
});

test('the workflow passes actionlint', async () => {
  await expect(runIn(ROOT, [await findTool('actionlint'), WORKFLOW])).resolves.toBe('');
});

// For a misspelt name nx finds nothing to do and succeeds, so the workflow itself would not notice one.
test('the workflow names only targets, projects and tags that exist', async () => {
  const { graph } = await nx('graph', '--print');
  const known = Object.values(graph.nodes).flatMap(({ name, data }) => [
    name,
    ...Object.keys(data.targets),
    ...data.tags.map((tag) => `tag:${tag}`),
  ]);
  const named = Object.values(parse(read(ROOT, WORKFLOW)).jobs)
    .flatMap(({ steps }) => steps)
    .filter(({ run }) => run?.includes('nx affected'))
    .flatMap(({ run }) => [...run.matchAll(/--(?:targets|exclude)='?([^\s']+)/g)])
    .flatMap(([, list]) => list.split(',').map((name) => name.replace('!', '')));
  expect(named).toContain('test');
  expect(named.filter((name) => name !== '*' && !known.includes(name))).toEqual([]);
});
