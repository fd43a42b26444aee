import { flag, type FlagValues } from '../flags/flag.ts';

const LEVELS = ['debug', 'info', 'warn', 'error', 'panic'] as const;

export type LogLevel = (typeof LEVELS)[number];

/** The logging flags of Go's controller-runtime. Their defaults depend on `--zap-devel`, so they have none here. */
export const logFlags = {
  'zap-devel': flag.boolean({
    help: 'Change the defaults to console lines, debug level, and stack traces from warnings up.',
    default: false,
  }),
  'zap-encoder': flag.choice({
    help: 'The format of log lines; json unless given.',
    choices: ['json', 'console'],
  }),
  'zap-log-level': flag.custom({
    help: `The least level to log: ${LEVELS.join(', ')}, or a verbosity above 0, which means debug; info unless given.`,
    placeholder: 'level',
    allowed: `one of ${LEVELS.join(', ')}, or an integer above 0`,
    read: (text): LogLevel | undefined =>
      /^\+?0*[1-9]\d*$/.test(text) ? 'debug' : LEVELS.find((level) => level === text.toLowerCase()),
  }),
  'zap-stacktrace-level': flag.choice({
    help: 'The least level at which an error comes with its stack. Unless given, only unexpected errors do.',
    placeholder: 'level',
    choices: ['info', 'warn', 'error', 'panic'],
  }),
  'zap-time-encoding': flag.choice({
    help: 'The format of times; rfc3339 unless given.',
    // Go's help says `nano` while its parser takes `nanos`.
    choices: ['epoch', 'millis', 'nano', 'nanos', 'iso8601', 'rfc3339', 'rfc3339nano'],
  }),
};

export type LogOptions = Partial<FlagValues<typeof logFlags>>;
