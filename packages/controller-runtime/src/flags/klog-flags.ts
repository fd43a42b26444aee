import type { LogOptions } from '../logging/log-flags.ts';
import { flag, type FlagValues } from './flag.ts';

/** Kubernetes' own programs keep verbosity 4 and up for debugging. */
const DEBUG_FROM = 4;

const ignoredSwitch = flag.ignored({ boolean: true });

/** The flags of Go's klog. Logs always go to standard error, so only `--v` has an effect. */
export const klogFlags = {
  v: flag.integer({
    help: `Verbosity: ${DEBUG_FROM} or more logs at debug level, unless --zap-log-level is given.`,
    placeholder: 'level',
  }),
  vmodule: flag.ignored(),
  logtostderr: ignoredSwitch,
  alsologtostderr: ignoredSwitch,
  stderrthreshold: flag.ignored(),
  one_output: ignoredSwitch,
  add_dir_header: ignoredSwitch,
  skip_headers: ignoredSwitch,
  skip_log_headers: ignoredSwitch,
  log_backtrace_at: flag.ignored(),
  log_dir: flag.ignored(),
  log_file: flag.ignored(),
  log_file_max_size: flag.ignored(),
};

/** Folds `--v` into the logging flags. */
export function withVerbosity(flags: LogOptions & Partial<FlagValues<typeof klogFlags>>): LogOptions {
  const verbose = (flags.v ?? 0) >= DEBUG_FROM;
  return { ...flags, 'zap-log-level': flags['zap-log-level'] ?? (verbose ? 'debug' : undefined) };
}
