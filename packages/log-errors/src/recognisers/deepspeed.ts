import { exitedWith } from '../exit-status.ts';
import type { Finding } from '../finding.ts';
import type { LogLine } from '../log-lines.ts';

const LAUNCHER_RECORD =
  /\] \[(?:INFO|ERROR)\] \[launch\.py:\d+:\w+\] |^pdsh@\S+ \S+ ssh exited with exit code/;
const EXIT_CODE = /\] exits with return code = (-?\d{1,3})$/;

/** The records of DeepSpeed's launcher. They give the exit code of the process that failed, but not its rank. */
export function deepSpeedReports(lines: readonly LogLine[]): Finding[] {
  return lines.flatMap((line): Finding[] => {
    const code = EXIT_CODE.exec(line.text)?.[1];
    if (code) return [{ ...exitedWith(code), lines: [line] }];
    return LAUNCHER_RECORD.test(line.text) ? [{ type: 'ignored', lines: [line] }] : [];
  });
}
