import { beforeAll, expect, it } from '@jest/globals';
import { TrainingEnv } from '../training/env.fixture.ts';
import { job } from '../training/jobs.fixture.ts';
import type { Scenario } from '../training/scenario.fixture.ts';
import { invoke } from './invoke.fixture.ts';

const env = new TrainingEnv();
let lab: Scenario;
const muster = (...args: string[]) =>
  invoke([...args, '--kubeconfig', env.cluster.kubeconfig, '-n', lab.namespace]);

function sized(name: string, replicas: number, memory: string, labels: Record<string, string>) {
  const variables = [{ name: 'A', value: 'x y}' }, { name: 'B' }, { name: 'C', value: 'z' }];
  const container = { env: variables, resources: { limits: { memory } } };
  const manifest = job('JAXJob', { Worker: { replicas, container } }, {}, name);
  return { ...manifest, metadata: { name, labels } };
}

beforeAll(async () => {
  lab = await env.submit(sized('j-10', 2, '1Gi', { 'example.com/team': 'b', tier: 'low' }));
  await lab.submitAnother(sized('j-2', 10, '2Gi', { 'example.com/team': 'a' }));
  await lab.submitAnother(sized('j-3', 1, '500Mi', { tier: 'high' }));
});

const WORKER = '.spec.jaxReplicaSpecs.Worker';
const MAIN = `${WORKER}.template.spec.containers[0]`;

it('prints what kubectl prints for each form of template', async () => {
  const template = [
    '{.items[*].metadata.name}',
    '{$.items[-1].metadata.name} and { .items[0:2].metadata.name }',
    '{.items[0,2].metadata.labels}',
    "{.items[*]['metadata.name', 'kind']}",
    '{.items[*].metadata.labels.example\\.com/team}',
    "{.items[0].metadata.labels['example\\.com/team']}",
    '{.items[1].metadata.labels.*}',
    '{.items[*].absent.field}',
    '{.items..image}',
    '{.items[0].spec}',
    `{.items[?(@${WORKER}.replicas>=2)].metadata.name}`,
    '{.items[?(@.metadata.labels.tier)].metadata.name}',
    '{.items[?(@.metadata.labels.tier != "low")].metadata.name}',
    `{.items[0]${MAIN}.env[?(@.value=="x y}")].name}`,
    `{.items[0]${MAIN}.env[?(@.name=='C')].value}`,
    `{range .items[*]}{.metadata.name}{"\\t"}{range ${MAIN}.env[*]}{@.name}={.value},{end}{'\\n'}{end}`,
  ].join('{"\\n"}');
  const args = ['get', 'jaxjobs', '-o', `jsonpath=${template}{"."}`];
  const expected = await lab.kubectl(args);
  expect(expected).toContain('j-10\tA=x y},B=,C=z,\n');
  expect(await muster(...args)).toEqual({ out: expected, err: '', code: 0 });
});

it('fails for an index past the end, as kubectl does', async () => {
  const args = ['get', 'jaxjobs', '-o=jsonpath={.items[3]}'];
  await expect(lab.kubectl(args)).rejects.toThrow('out of bounds');
  expect(await muster(...args)).toEqual({ out: '', err: expect.stringContaining('out of bounds'), code: 1 });
});

it.each([
  'metadata.name',
  `{${WORKER}.replicas}`,
  `${MAIN}.resources.limits.memory`,
  '.metadata.labels.tier',
])('sorts by %s as kubectl does', async (path) => {
  const args = ['get', 'jaxjobs', `--sort-by=${path}`, '-o', 'jsonpath={.items[*].metadata.name}'];
  expect((await muster(...args)).out).toBe(await lab.kubectl(args));
});

it('refuses to sort by a field that no object has, and takes a template in other commands', async () => {
  expect(await muster('get', '--sort-by', 'nmae')).toMatchObject({
    err: expect.stringContaining('one of'),
    code: 1,
  });
  expect((await muster('status', 'j-2', '-o', 'jsonpath={.wanted}')).out).toBe('10');
  const rendered = await invoke(
    ['render', '-f', '-', '-o', 'jsonpath={.items[*].kind}'],
    JSON.stringify(sized('a', 1, '1', {})),
  );
  expect(rendered.out).toBe('Pod Service');
});
