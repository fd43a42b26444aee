import { endedBySignal } from '../exit-status.ts';
import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';

const REPORT_LINE =
  /^ ?\[[\w.-]{1,253}:\d+\] (?:Signal: [\w -]{1,40} \((\d{1,2})\)|\*\*\* (?:Process received|End of error)|Signal code: |Failing at address: |\[ ?\d+\] )/;

/** What Open MPI's signal handler prints in a rank that crashes: the signal, and a stack of addresses. */
export function mpiSignalReports(lines: readonly LogLine[]): Finding[] {
  return lines.flatMap((line): Finding[] => {
    const match = REPORT_LINE.exec(line.text);
    if (!match) return [];
    const signal = match[1];
    return [
      signal
        ? { ...endedBySignal(signal), rank: line.rank, lines: [line] }
        : { type: 'ignored', lines: [line] },
    ];
  });
}
