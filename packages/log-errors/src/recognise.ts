import { endOf, type Finding, type Recogniser } from './finding.ts';
import type { LogLine } from './log-lines.ts';
import { uncaughtCppExceptions } from './recognisers/cpp-terminate.ts';
import { deepSpeedReports } from './recognisers/deepspeed.ts';
import { fatalPythonErrors } from './recognisers/faulthandler.ts';
import { hydraReports } from './recognisers/hydra-mpiexec.ts';
import { jaxCoordinationErrors } from './recognisers/jax-coordination.ts';
import { mpiSignalReports } from './recognisers/mpi-signal-handler.ts';
import { mpirunReports } from './recognisers/mpirun.ts';
import { nativeLogErrors } from './recognisers/native-log.ts';
import { pythonExceptions } from './recognisers/python.ts';
import { shellReports } from './recognisers/shell.ts';
import { sshErrors } from './recognisers/ssh.ts';
import { torchrunReports } from './recognisers/torchrun.ts';

const RECOGNISERS: readonly Recogniser[] = [
  pythonExceptions,
  fatalPythonErrors,
  uncaughtCppExceptions,
  nativeLogErrors,
  jaxCoordinationErrors,
  torchrunReports,
  mpirunReports,
  mpiSignalReports,
  hydraReports,
  sshErrors,
  deepSpeedReports,
  shellReports,
];

/** What every recogniser finds in the lines of each source, in the order of their last lines. */
export function recognise(lines: readonly LogLine[]): Finding[] {
  const bySource = new Map<string, LogLine[]>();
  for (const line of lines) {
    const group = bySource.get(line.source);
    if (group) group.push(line);
    else bySource.set(line.source, [line]);
  }
  return [...bySource.values()]
    .flatMap((group) => RECOGNISERS.flatMap((recogniser) => recogniser(group)))
    .sort((a, b) => endOf(a) - endOf(b));
}
