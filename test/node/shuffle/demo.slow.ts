import { dirname } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { type Demo, startDemo } from '../demo-process.ts';
import { describeOnNode } from '../describe-on-node.ts';
import { trackLeftovers } from '../leftovers.ts';

let demo: Demo;
afterEach(() => demo.signal('SIGKILL'));

describeOnNode('npm start -- shuffle', () => {
  test('waits for the busy server, says which Uniffle it ran, and after Ctrl-C leaves nothing', async () => {
    demo = startDemo(['shuffle', '--keep']);
    const directory = dirname(await demo.shows(/export KUBECONFIG=(\S+)/));

    expect(demo.output()).toContain(process.env.UNIFFLE_HOME ? 'uses Apache Uniffle' : 'uses a stand-in');
    expect(demo.output()).toMatch(
      process.env.UNIFFLE_SPARK_CLIENT
        ? /(Emptying: waits for 1 application[^]*sums 5000050000 and 5000050000, 0 fetch failures[^]*Replacing[^]*){2}demo-0 +uniffle:v2/
        : /demo-0 +Emptying: waits for 1 application[^]*read all of its data[^]*demo-0 +Replacing[^]*demo-0 +uniffle:v2/,
    );
    expect(demo.output()).toMatch(/denied the request.*may hold data/);

    const leftovers = trackLeftovers(directory);
    expect(leftovers()).toContainEqual(expect.stringContaining('rss-operator'));
    demo.signal('SIGINT');
    expect(await demo.ended).toMatchObject({ code: 0 });
    expect(leftovers()).toEqual([]);
  });
});

test('on a control plane, npm start -- shuffle shows what was created and claims no upgrade', async () => {
  demo = startDemo(['shuffle', '--control-plane']);

  expect(await demo.ended).toMatchObject({ code: 3 });
  expect(demo.output()).toMatch(/statefulset.apps\/rss-shuffle-server-demo[^]*No container runs/);
  expect(demo.output()).not.toContain('was upgraded');
});

test('npm start -- shuffle refuses a cluster that is not its own', async () => {
  demo = startDemo(['shuffle', '--context=mine']);

  await demo.shows(/leave out --context/);
  expect(await demo.ended).toMatchObject({ code: 2 });
});
