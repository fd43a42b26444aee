import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { APPS, inCheckout, nodeFlagsOf, stageOf } from './build-command.ts';

const read = (path: string) => readFileSync(inCheckout(path), 'utf8').replaceAll('\\\n', '');
const dockerfile = read('tools/image/Dockerfile');

test.each(APPS)('the Deno image of %s has the documented permissions', (app) => {
  const [command = ''] =
    new RegExp(`^deno run .*apps/${app}/dist/main.js`, 'm').exec(read('docs/deno.md')) ?? [];
  const documented = command
    .replaceAll(/["']/g, '')
    .replace('$CREDENTIALS', '/var/run/secrets/kubernetes.io/serviceaccount,/etc/muster')
    .replace(/--allow-net=\S+/, '--allow-net')
    .replace(/\S+$/, '/app/main.mjs');
  const [, entrypoint = ''] = new RegExp(`AS deno-${app}\nENTRYPOINT (.*)`).exec(dockerfile) ?? [];
  expect(JSON.parse(entrypoint)).toEqual(documented.split(/\s+/));
});

test.each(APPS)('the Node image of %s has the flags that the benchmark uses', (app) => {
  const stage = stageOf({ app, runtime: 'node' });
  const [, entrypoint = ''] = new RegExp(`AS ${stage}\n(?:.+\n)*?ENTRYPOINT (.*)`).exec(dockerfile) ?? [];
  expect(JSON.parse(entrypoint)).toEqual(['node', ...nodeFlagsOf(app), '/app/main.mjs']);
});

test('the default Deno base is the tested version', () => {
  expect(dockerfile).toContain(`deno:distroless-${JSON.parse(read('package.json')).devDependencies.deno}\n`);
});
