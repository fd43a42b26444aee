import { expect, jest, test } from '@jest/globals';
import { useBundled } from '../bundled.fixture.ts';

jest.setTimeout(600_000);
const run = useBundled(new URL('main.ts', import.meta.url));

function upgrade(line: string) {
  const { status, output } = run(line);
  expect({ status, output }).toMatchObject({ status: 0 });
  const figure = (label: string) => Number(new RegExp(`${label}: ([\\d.]+)`).exec(output)?.[1]);
  return { output, figure };
}

test('a percentage of a fleet is upgraded at once, and no more is ever out of service', () => {
  const { output, figure } = upgrade('--servers 12 --max-draining 25% --order emptiest-first --release 0.9');
  expect([output.split(' ')[0], figure('drained'), figure('at once')]).toEqual(['Finished', 12, 3]);
});

// With no applications each drain takes the same steps, so only the number of queued shuffle servers differs.
test.each(['0.9', '0.10'])(
  "on Uniffle %s the operator's rate of requests does not grow with the fleet",
  (release) => {
    const rates = (servers: number) => {
      const { figure } = upgrade(
        `--servers ${servers} --order emptiest-first --release ${release} --load 0 --minutes 12`,
      );
      return [figure('API server'), figure("Uniffle's pods")];
    };
    const [small, large] = [rates(30), rates(120)];
    expect(Math.min(...small)).toBeGreaterThan(0);
    for (const [index, rate] of large.entries()) expect(rate).toBeLessThan(small[index] * 1.1);
  },
);

test('a bad percentage is refused with the accepted forms', () => {
  expect(run('--max-draining 0%')).toEqual({ status: 2, output: expect.stringContaining('from 1% to 100%') });
});
