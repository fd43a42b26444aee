import { SERVER_LABEL, SERVER_NAME_PREFIX } from '@muster/crd-schema';
import { LabelKey, type Labels } from '@muster/labels';
import type { Shuffle } from './shuffle.ts';

export const COORDINATOR_CONTAINER = 'rss-coordinator';
/** On a coordinator's pod: the exclude file that it was started to read. */
export const EXCLUDE_FILE_ANNOTATION = 'muster/exclude-file';
/** On the user's ConfigMap: the service whose ports and paths it holds. */
export const OWNER_LABEL = 'uniffle.apache.org/owner-label';
/** Lets us watch our children without watching their whole kind. In a template it would restart pods. */
export const MANAGED: Labels = { [LabelKey.managedBy]: 'rss-operator' };

type Named = Pick<Shuffle, 'name'>;

/** Also the name of the servers' ServiceAccount and autoscaler. */
export const serverSetName = ({ name }: Named): string => `${SERVER_NAME_PREFIX}${name}`;
/** Of the coordinators' ServiceAccount and of the ConfigMap with their exclude file. */
export const coordinatorBaseName = ({ name }: Named): string => `rss-coordinator-${name}`;
export const headlessName = (workload: string): string => `${workload}-headless`;

export const serverSelector = (shuffle: Named): Labels => ({
  app: serverSetName(shuffle),
  [SERVER_LABEL]: 'true',
});

/** The Deployments, which are also the values of their pods' `app` label. */
export function coordinatorNames(
  shuffle: Pick<Shuffle, 'name' | 'spec'>,
  count: number = shuffle.spec.coordinator.count,
): string[] {
  return Array.from({ length: count }, (_, index) => `${coordinatorBaseName(shuffle)}-${index}`);
}

export function quorumOf(shuffle: Shuffle): string {
  return coordinatorNames(shuffle)
    .map((name) => `${headlessName(name)}:${shuffle.spec.coordinator.rpcPort}`)
    .join(',');
}
