import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { LineSplitter } from './lines.ts';

const splitter = (longest: number) => new LineSplitter(longest, () => new Error('too long'));

it('gives the same lines wherever the bytes are cut', () => {
  const text = fc.string({ unit: 'binary' }).map((line) => line.replaceAll('\n', '🙂'));
  fc.assert(
    fc.property(fc.array(text), fc.array(fc.nat(9), { size: 'large' }), (lines, sizes) => {
      let rest = Buffer.from(lines.map((line) => `${line}\n`).join(''));
      const subject = splitter(1000);
      const seen = [...sizes, Infinity].flatMap((size) => {
        const chunk = rest.subarray(0, size);
        rest = rest.subarray(chunk.length);
        return [...subject.push(chunk)];
      });
      expect(seen).toEqual(lines);
      expect(subject.midLine).toBe(false);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('joins a line of megabytes from tiny chunks', () => {
  const subject = splitter(2 ** 24);
  const chunk = Buffer.alloc(64, 'x');
  for (let i = 0; i < 2 ** 17; i++) subject.push(chunk).next();
  expect([...subject.push(Buffer.from('\n'))].map((line) => line.length)).toEqual([2 ** 23]);
});

it('bounds each line, not the stream, and does not wait for the end of a long one', () => {
  const subject = splitter(4);
  expect([...subject.push(Buffer.from('1234\n1234\n123'))]).toHaveLength(2);
  expect(() => [...subject.push(Buffer.from('45'))]).toThrow('too long');
});
