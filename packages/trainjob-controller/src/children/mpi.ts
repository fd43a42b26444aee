import { type ChildResource, sshKeySource, wantedSshKeys } from '@muster/training-job-controller/engine';
import { resolvedOf } from '../resolved-of.ts';
import { configMaps } from './config-maps.ts';
import { WATCH_LABELS } from './watch-labels.ts';

export const hostfile: ChildResource = {
  source: configMaps,
  lifetime: 'job',
  holds: 'pods',
  name: (job) => resolvedOf(job).mpi?.configMapName,
  wanted: (job) => ({ content: { data: { hostfile: resolvedOf(job).mpi?.hostfile } } }),
};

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
