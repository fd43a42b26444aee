import { expect, test } from '@jest/globals';
import { linkTo, parseRoute, pathOf } from './route.ts';

test("a job's link leads back to the job and to what was chosen there", () => {
  const path = pathOf({ namespace: 'lab', kind: 'PyTorchJob', name: 'llm.v2' });
  expect(parseRoute(linkTo(path, { replica: 'worker-3', attempt: undefined }))).toEqual({
    view: 'workload',
    workload: { namespace: 'lab', kind: 'pytorchjob', name: 'llm.v2' },
    choices: { replica: 'worker-3' },
  });
});

test('a filter may hold any text', () => {
  const q = 'a/b?c=d&e #100%';
  expect(parseRoute(linkTo('', { q }))).toEqual({ view: 'fleet', choices: { q } });
});

test.each([
  ['', 'fleet'],
  ['#/usage', 'usage'],
  ['#/lab/pytorchjob', 'unknown'],
  ['#/a/b/c/d', 'unknown'],
  ['#%', 'unknown'],
])('the fragment "%s" is the view %s', (fragment, view) => expect(parseRoute(fragment).view).toBe(view));
