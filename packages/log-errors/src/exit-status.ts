import type { ExitFinding } from './finding.ts';

type ExitStatus = Pick<ExitFinding, 'type' | 'text' | 'signal'>;

/** Linux's numbers, and the C library's descriptions. */
const SIGNALS = [
  { number: 1, name: 'SIGHUP', description: 'Hangup', asksToStop: true },
  { number: 2, name: 'SIGINT', description: 'Interrupt', asksToStop: true },
  { number: 3, name: 'SIGQUIT', description: 'Quit', asksToStop: true },
  { number: 4, name: 'SIGILL', description: 'Illegal instruction' },
  { number: 6, name: 'SIGABRT', description: 'Aborted' },
  { number: 7, name: 'SIGBUS', description: 'Bus error' },
  { number: 8, name: 'SIGFPE', description: 'Floating point exception' },
  { number: 9, name: 'SIGKILL', description: 'Killed' },
  { number: 11, name: 'SIGSEGV', description: 'Segmentation fault' },
  { number: 13, name: 'SIGPIPE', description: 'Broken pipe' },
  { number: 15, name: 'SIGTERM', description: 'Terminated', asksToStop: true },
];

/** The status of a process that a signal ended. The signal is given by its number, name or description. */
export function endedBySignal(signal: string): ExitStatus {
  const known = SIGNALS.find(({ number, name, description }) =>
    [`${number}`, name, description].includes(signal),
  );
  if (!known) return { type: 'exit', text: `The process was ended by signal ${signal}`, signal };
  if (known.asksToStop) return { type: 'exit', text: `The process was stopped with ${known.name}` };
  return {
    type: 'exit',
    text: `${known.description}: the process was ended by ${known.name}`,
    signal: known.name,
  };
}

/** The status for an exit code as Python's launchers print it, where a negative one is the number of a signal. */
export function exitedWith(code: string): ExitStatus {
  return code.startsWith('-')
    ? endedBySignal(code.slice(1))
    : { type: 'exit', text: `The process exited with code ${code}` };
}
