import fc from 'fast-check';

const FRAGMENTS = [
  ...['\0', '\x07', '\b', '\t', '\r', '\n', '\x7f', '\x85', '\u2028', '\u202e', '\u2066', '\ufeff', '\uffff'],
  ...[
    '\x1b',
    '\x1b[',
    '\x1b[31m',
    '\x1b]0;',
    '\x1b\\',
    '\x9b',
    '\x9d',
    '\ud83d',
    '\ude00',
    '\udb40',
    '\udc01',
    '😀',
  ],
  ...['ValueError: ', '[rank1]: ', '  File "', '", line 1, in f', '99999999999', ':', ' '],
];

/** Any UTF-16 code units, mixed with escape sequences and parts of tracebacks, and sometimes very long. */
export const untrustedText = fc
  .array(
    fc.tuple(
      fc.oneof(fc.constantFrom(...FRAGMENTS), fc.nat(0xffff).map(String.fromCharCode), fc.string()),
      fc.constantFrom(1, 1, 1, 1, 1, 1, 1, 2, 333, 2100),
    ),
  )
  .map((parts) => parts.map(([part, times]) => part.repeat(times)).join(''));

/** Control and formatting characters, lone surrogates, and line separators. */
export const UNSAFE_CHARACTER = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/u;
