import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';

/** The functions that only pass on an error, each of which prints a line. */
const PASSED_ON =
  /^\[(?:mpiexec|proxy)[\w:]{0,20}@[\w.-]{1,253}\] .{1,200}\): (?:callback returned error status|error waiting for event|process manager error waiting for completion)$/;
const NOT_STARTED = /^\[mpiexec@[\w.-]{1,253}\] .{1,200}\): Launch proxy failed\.$/;
const BAD_TERMINATION = /^= +BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES$/;
const BANNER =
  /^= +(?:PID \d+ RUNNING AT|CLEANING UP REMAINING|YOU CAN IGNORE THE BELOW)|^This typically refers to a problem with your application|^Please see the FAQ page for debugging/;

/** The lines with which MPICH's mpiexec ends, whatever the cause. They would crowd out the line that gives it. */
export function hydraReports(lines: readonly LogLine[]): Finding[] {
  return lines.flatMap((line): Finding[] => {
    if (NOT_STARTED.test(line.text)) return [{ type: 'exit', text: 'Launch proxy failed', lines: [line] }];
    const isBoilerplate = [PASSED_ON, BAD_TERMINATION, BANNER].some((pattern) => pattern.test(line.text));
    return isBoilerplate ? [{ type: 'ignored', lines: [line] }] : [];
  });
}
