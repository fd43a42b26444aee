import { types } from 'node:util';
import { ApiError, ConfigError, TransportError } from '@muster/kube-client';
import { pino } from 'pino';
import { type Clock, systemClock } from '../clock.ts';
import type { Logger } from '../logger.ts';
import { consoleLine } from './console-line.ts';
import type { LogLevel, LogOptions } from './log-flags.ts';

export interface LogDestination {
  /** `line` ends in a newline. */
  write(line: string): void;
}

const RANK: Readonly<Record<LogLevel, number>> = { debug: 0, info: 1, warn: 2, error: 3, panic: 4 };

/** A logger with zap's field names (`level`, `ts`, `msg`, `stacktrace`), which writes synchronously. */
export function createLogger(
  options: LogOptions,
  destination: LogDestination,
  clock: Clock = systemClock,
): Logger {
  const devel = options['zap-devel'] ?? false;
  const readable = (options['zap-encoder'] ?? (devel ? 'console' : 'json')) === 'console';
  const least = options['zap-log-level'] ?? (devel ? 'debug' : 'info');
  const askedStacksFrom = options['zap-stacktrace-level'];
  const stacksFrom = askedStacksFrom ?? (devel ? 'warn' : 'error');
  const time = TIME_ENCODINGS[options['zap-time-encoding'] ?? 'rfc3339'];
  // A console line is made by parsing the JSON, which would round nanoseconds if they were a number.
  const quote = readable || time.quoted ? '"' : '';

  const sink = pino(
    {
      level: 'debug',
      base: null,
      timestamp: () => `,"ts":${quote}${time.format(clock.now())}${quote}`,
      formatters: { level: (level) => ({ level }) },
    },
    { write: (line) => destination.write(readable ? consoleLine(line) : line) },
  );

  const writer = (level: keyof Logger): Logger['info'] => {
    if (RANK[level] < RANK[least]) return () => {};
    return (fields, message) => {
      const err = 'err' in fields ? fields.err : undefined;
      if (!isError(err)) return sink[level](fields, message);
      const traced = RANK[level] >= RANK[stacksFrom] && (askedStacksFrom !== undefined || !isExpected(err));
      sink[level](
        { ...fields, err: err.message || err.name, stacktrace: traced ? err.stack : undefined },
        message,
      );
    };
  };
  return { debug: writer('debug'), info: writer('info'), warn: writer('warn'), error: writer('error') };
}

/** `instanceof` alone misses errors from another realm. */
function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

/** These come from the cluster or the set-up, so a stack says nothing about their cause. */
function isExpected(error: Error): boolean {
  return error instanceof ApiError || error instanceof TransportError || error instanceof ConfigError;
}

const iso = (ms: number): string => new Date(ms).toISOString();
const nanos = { quoted: false, format: (ms: number) => `${BigInt(Math.trunc(ms)) * 1_000_000n}` };

const TIME_ENCODINGS = {
  epoch: { quoted: false, format: (ms: number) => `${ms / 1000}` },
  millis: { quoted: false, format: (ms: number) => `${ms}` },
  nano: nanos,
  nanos,
  iso8601: { quoted: true, format: iso },
  rfc3339: { quoted: true, format: (ms: number) => iso(ms).replace(/\.\d+Z$/, 'Z') },
  rfc3339nano: { quoted: true, format: (ms: number) => iso(ms).replace(/\.?0*Z$/, 'Z') },
};
