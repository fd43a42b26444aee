// A runtime's failure rules hold regular expressions in Go's syntax. JavaScript's own engine has another syntax, and it
// backtracks, so that one pattern such as (a+)+$ would stop the operator. RE2 takes time in proportion to the length of
// the text times the size of the compiled pattern, and both are bounded here.

import { RE2JS } from 're2js';
import { quote } from '../validation/json.ts';

const MAX_PATTERN_LENGTH = 500;
const MAX_PROGRAM_SIZE = 2000;
const MAX_TEXT_LENGTH = 4096;
const MAX_CACHED = 256;

// Every job has its own copy of its runtime, and each copy is validated, so the same patterns come again and again.
const cache = new Map<string, RE2JS | string>();

/** Whether the pattern matches anywhere in the text. An invalid pattern matches nothing. */
export function matchesPattern(pattern: string, text: string): boolean {
  const compiled = cached(pattern);
  return typeof compiled !== 'string' && compiled.matcher(text.slice(0, MAX_TEXT_LENGTH)).find();
}

/** Why the pattern cannot be used, if it cannot. */
export function patternProblem(pattern: string): string | undefined {
  const compiled = cached(pattern);
  return typeof compiled === 'string' ? compiled : undefined;
}

function cached(pattern: string): RE2JS | string {
  if (pattern.length > MAX_PATTERN_LENGTH) return `must be at most ${MAX_PATTERN_LENGTH} characters`;
  const compiled = cache.get(pattern) ?? compile(pattern);
  if (cache.size >= MAX_CACHED) cache.clear();
  cache.set(pattern, compiled);
  return compiled;
}

function compile(pattern: string): RE2JS | string {
  try {
    const compiled = RE2JS.compile(pattern);
    return compiled.programSize() <= MAX_PROGRAM_SIZE
      ? compiled
      : 'repeats too much: use * or + in place of a large count';
  } catch (error) {
    const cause = error instanceof Error ? error.message.replace(/^error parsing regexp: /, '') : '';
    return `must be a regular expression in RE2's syntax: ${quote(cause)}`;
  }
}
