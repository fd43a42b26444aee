import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** USER_HZ, the unit of CPU time in /proc. It does not depend on the kernel's own tick rate. */
const TICKS_PER_SECOND = 100;

export interface Usage {
  /** User and system time of all threads. */
  readonly cpuSeconds: number;
  /** The most resident memory since the process began. */
  readonly peakMiB: number;
  readonly residentMiB: number;
}

/** `undefined` where there is no /proc. `ps` is no substitute, since it does not know the peak. */
export function usageOf(pid: number): Usage | undefined {
  try {
    const read = (file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
    return parseUsage(read('stat'), read('status'));
  } catch {
    return undefined;
  }
}

/** The sum over several processes, or `undefined` if that of any is unknown. */
export function usageOfAll(pids: readonly number[]): Usage | undefined {
  const all = pids.flatMap((pid) => usageOf(pid) ?? []);
  if (all.length < pids.length) return undefined;
  const sum = (field: keyof Usage) => all.reduce((total, usage) => total + usage[field], 0);
  return { cpuSeconds: sum('cpuSeconds'), peakMiB: sum('peakMiB'), residentMiB: sum('residentMiB') };
}

export function parseUsage(stat: string, status: string): Usage | undefined {
  // The program's name comes in parentheses, and may itself hold spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const ticks = Number(fields[11]) + Number(fields[12]);
  const mebibytes = (line: RegExp) => Number(line.exec(status)?.[1]) / 1024;
  const [peakMiB, residentMiB] = [mebibytes(/^VmHWM:\s*(\d+) kB/m), mebibytes(/^VmRSS:\s*(\d+) kB/m)];
  if (Number.isNaN(ticks + peakMiB + residentMiB)) return undefined;
  return { cpuSeconds: ticks / TICKS_PER_SECOND, peakMiB, residentMiB };
}

export function socketsOf(pid: number): number | undefined {
  const isSocket = (descriptor: string): boolean => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${descriptor}`).startsWith('socket:');
    } catch {
      // It was closed meanwhile.
      return false;
    }
  };
  return existsSync(`/proc/${pid}/fd`) ? readdirSync(`/proc/${pid}/fd`).filter(isSocket).length : undefined;
}
