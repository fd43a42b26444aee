import { endedBySignal } from '../exit-status.ts';
import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';

const SIGNAL = '(Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception|Killed)';
/** bash names the script, the line and the process. dash and BusyBox print only the signal's description. */
const REPORT = new RegExp(
  String.raw`^\S{1,300}: line \d+: +\d+ ${SIGNAL}(?: |$)|^${SIGNAL}(?: \(core dumped\))?$`,
);

/** What a shell prints when a signal ends a command of its script. */
export function shellReports(lines: readonly LogLine[]): Finding[] {
  return lines.flatMap((line) => {
    const match = REPORT.exec(line.text);
    const signal = match?.[1] ?? match?.[2];
    return signal ? [{ ...endedBySignal(signal), rank: line.rank, lines: [line] }] : [];
  });
}
