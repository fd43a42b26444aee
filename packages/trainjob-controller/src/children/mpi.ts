import {
  type ChildResource,
  type Job,
  sshKeySource,
  wantedSshKeys,
} from '@muster/training-job-controller/engine';
import { resolvedOf } from '../resolved-of.ts';
import { configMaps } from './config-maps.ts';
import { WATCH_LABELS } from './watch-labels.ts';

export const hostfile: ChildResource = {
  source: configMaps,
  lifetime: 'job',
  holds: 'pods',
  name: (job) => resolvedOf(job).mpi?.configMapName,
  wanted: (job) => ({ content: { data: { hostfile: hostfileOf(job) } } }),
};

/**
 * A launcher that is one of the nodes looks its own line up, to learn that it need not use SSH. It may start before DNS has
 * its pod's address, and then fails. The kubelet would start it again a moment later, but a whole-job restart gives it
 * a new pod, which fails in the same way. So in such a job the line has its bare hostname, which needs no DNS.
 */
function hostfileOf(job: Job): string {
  const { hostfile: text = '', launcher } = resolvedOf(job).mpi ?? {};
  if (job.policy.restartScope !== 'job' || launcher === undefined) return text;
  const withBareName = (line: string): string =>
    line.startsWith(`${launcher}.`) ? launcher + line.slice(line.indexOf(' ')) : line;
  return text.split('\n').map(withBareName).join('\n');
}

export const sshKeys: ChildResource = {
  source: sshKeySource(WATCH_LABELS),
  lifetime: 'job',
  holds: 'pods',
  name: (job) => resolvedOf(job).mpi?.secretName,
  wanted(_, { current }) {
    const wanted = wantedSshKeys();
    return current ? wanted : { ...wanted, content: { ...wanted.content, immutable: true } };
  },
};
