import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { findError } from './find-error.ts';
import { sample, SAMPLE_NAMES } from './samples.fixture.ts';
import { errorSignature } from './signature.ts';
import { UNSAFE_CHARACTER, untrustedText } from './untrusted-text.fixture.ts';

const logs = SAMPLE_NAMES.map(sample);
const recognisedLog = fc.constantFrom(...logs.filter((log) => findError(log)?.kind !== 'LastLines'));
const step = fc.nat().map((number) => `step ${number} loss 0.5`);
const rank = fc.nat(9999);
const mapLines = (log: string, change: (line: string) => string): string =>
  log.split('\n').map(change).join('\n');
const traceback = (exception: string, line: number): string[] => [
  'Traceback (most recent call last):',
  `  File "/app/train.py", line ${line}, in <module>`,
  '    run()',
  '  File "/opt/conda/lib/python3.12/site-packages/torch/nn.py", line 99, in forward',
  '    return call()',
  exception,
];

/** Merges two lists, keeping the order within each. */
function interleave(
  first: readonly string[],
  second: readonly string[],
  takeFirst: readonly boolean[],
): string {
  const [a, b] = [[...first], [...second]];
  return [...takeFirst.flatMap((take) => (take ? a : b).shift() ?? []), ...a, ...b].join('\n');
}
const choices = fc.array(fc.boolean(), { minLength: 12, maxLength: 12 });

test('whatever a program printed before it trained does not change the answer', () => {
  const earlier = fc.oneof(untrustedText, fc.constantFrom(...logs));
  const property = fc.property(
    earlier,
    fc.array(step, { minLength: 50, maxLength: 60 }),
    recognisedLog,
    (before, steps, log) => {
      expect(findError([before, ...steps, log].join('\n'))).toEqual(findError(log));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("another process's lines within a traceback do not change the answer", () => {
  const lines = traceback('ValueError: no data', 7);
  const property = fc.property(fc.array(step, { maxLength: 4 }), choices, (steps, order) => {
    expect(findError(interleave(lines, steps, order))).toEqual(findError(lines.join('\n')));
  });
  fc.assert(property, { seed: 2 });
});

test("a rank's own exception beats another's lost connection, however their lines interleave", () => {
  const prefix = fc.constantFrom(
    '[rank#]: ',
    '[1,#]<stderr>:',
    '[1,#]<stderr>: ',
    '[#]<stderr>:',
    'host-#: [rank#]: ',
  );
  const property = fc.property(prefix, rank, choices, (format, culprit, order) => {
    const of = (number: number, lines: string[]): string[] =>
      lines.map((line) => format.replaceAll('#', `${number}`) + line);
    const own = of(culprit, traceback('ValueError: no data', 7));
    const peer = of(culprit + 1, traceback('RuntimeError: Connection closed by peer [10.0.0.7]:5259', 8));
    expect(findError(interleave(own, peer, order))).toEqual({
      kind: 'Exception',
      text: 'ValueError: no data',
      rank: culprit,
      file: '/app/train.py',
      line: 7,
    });
  });
  fc.assert(property, { seed: 3 });
});

test("colours, carriage returns and torchrun's --tee prefix do not change the answer", () => {
  const change = fc.constantFrom<(line: string) => string>(
    (line) => `\x1b[1;31m${line}\x1b[0m`,
    (line) => `${line}\r`,
    (line) => `\x1b]0;title\x07\u202e${line}`,
    (line) => (/<std|^\[default/.test(line) ? line : `[default0]:${line}`),
  );
  const property = fc.property(recognisedLog, change, (log, decorate) => {
    expect(findError(mapLines(log, decorate))).toEqual(findError(log));
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test('the result is within its bounds for any text, and for any log that is cut or damaged', () => {
  const damaged = fc
    .tuple(
      fc.constantFrom(...logs),
      fc.array(fc.tuple(fc.nat(), fc.nat(200), untrustedText), { maxLength: 6 }),
    )
    .map(([log, edits]) =>
      edits.reduce((text, [position, removed, added]) => {
        const at = position % (text.length + 1);
        return text.slice(0, at) + added + text.slice(at + removed);
      }, log),
    );
  const inMessage = untrustedText.map((text) => `  File "${text}", line 1, in f\nValueError: ${text}`);
  const property = fc.property(fc.oneof(untrustedText, damaged, inMessage), (log) => {
    const error = findError(log);
    fc.pre(error !== undefined);
    const { text, file = '', rank = 0, line = 0 } = error;
    expect(text).toMatch(/^.{1,500}$/);
    expect(file.length).toBeLessThanOrEqual(300);
    expect([text, file, errorSignature(error)].join(' ')).not.toMatch(UNSAFE_CHARACTER);
    expect([rank, line]).toEqual([rank & 0x7fffffff, line & 0x7fffffff]);
  });
  fc.assert(property, { seed: 5, numRuns: 1000 });
});
