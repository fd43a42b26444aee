import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { documented, ROOT } from './documented.fixture.ts';

const READ = /\benv(?:\.|\[')([A-Z][A-Z_]+|[a-z]+_proxy)\b/g;

function variablesIn(project) {
  const folder = join(ROOT, 'packages', project, 'src');
  return readdirSync(folder, { recursive: true })
    .filter((file) => /(?<!\.test|\.fixture)\.ts$/.test(file))
    .flatMap((file) => [...readFileSync(join(folder, file), 'utf8').matchAll(READ)])
    .map(([, name]) => name);
}

// Under --ignore-env, a variable that docs/deno.md leaves out would look unset, with no error.
test.each([
  ['training-operator', 'training-job-controller'],
  ['trainjob-operator', 'trainjob-controller'],
  ['rss-operator', 'rss-controller'],
  ['webhook-server', 'admission-webhook'],
  ['kubectl-muster', 'command-line'],
])('the command for %s allows every variable that it reads', (app, main) => {
  const allowed = [...documented(app).matchAll(/--allow-env='?([\w,*]+)/g)].flatMap(([, list]) =>
    list.split(','),
  );
  const read = [main, 'controller-runtime', 'kube-client'].flatMap(variablesIn);
  const isAllowed = (name) =>
    allowed.some((each) => (each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : name === each));
  expect(read).toContain('KUBECONFIG');
  expect(read.filter((name) => !isAllowed(name))).toEqual([]);
});
