import { fileURLToPath } from 'node:url';
import type { RankReport } from './reports.ts';

export const RANKS = 3;
export const SCRIPTS = fileURLToPath(new URL('ranks', import.meta.url));

/** What each rank runs. */
export interface Workload {
  readonly title: string;
  readonly image: string;
  /** `scripts` is the path at which the rank sees `SCRIPTS`. */
  command(scripts: string): [string, ...string[]];
  /** The last thing that a rank reports in each attempt. */
  readonly lastEvent: RankReport['event'];
}

export const SMALL: Workload = {
  title: 'three small ranks that exit on SIGTERM',
  image: 'busybox',
  command: (scripts) => ['bash', `${scripts}/small.sh`],
  lastEvent: 'runs',
};

/** The kernel does not deliver a signal to a container's process 1 unless that process handles it. */
export const NO_HANDLER: Workload = {
  ...SMALL,
  title: 'three small ranks with no handler for SIGTERM',
  command: (scripts) => [...SMALL.command(scripts), 'no-handler'],
};

export const PYTORCH: Workload = {
  title: 'three ranks of PyTorch',
  image: 'pytorch/pytorch:2.13.0',
  command: (scripts) => ['python', `${scripts}/train.py`],
  lastEvent: 'steps',
};
