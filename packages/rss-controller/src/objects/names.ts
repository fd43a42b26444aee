import { SERVER_LABEL, SERVER_NAME_PREFIX } from '@muster/crd-schema';
import { LabelKey, type Labels } from '@muster/labels';
import type { ShuffleOwner } from './shuffle-owner.ts';

export const COORDINATOR_CONTAINER = 'rss-coordinator';
/** On a coordinator's pod: the exclude file that it was started to read. */
export const EXCLUDE_FILE_ANNOTATION = 'muster/exclude-file';
/** On a coordinator's pod: the same file as a `file://` URL. It is added only to restart one that does not read the file. */
export const EXCLUDE_URL_ANNOTATION = 'muster/exclude-file-url';
/** On the StatefulSet or a Deployment: when we last made its controller try again to create a pod that was refused. */
export const RETRIED_AT_ANNOTATION = 'muster/retried-at';
/** On the user's ConfigMap: the name of the RemoteShuffleService whose ports and paths it holds. */
export const OWNER_LABEL = 'uniffle.apache.org/owner-label';
/**
 * Lets us watch our children without watching their whole kind. It is never put in a pod template, which would restart
 * pods.
 */
export const MANAGED: Labels = { [LabelKey.managedBy]: 'rss-operator' };

/** The name of the shuffle servers' StatefulSet, ServiceAccount and HorizontalPodAutoscaler. */
export const serverSetName = ({ name }: Pick<ShuffleOwner, 'name'>): string => `${SERVER_NAME_PREFIX}${name}`;
/** The name of the coordinators' ServiceAccount, and of the ConfigMap that holds their exclude file. */
export const coordinatorBaseName = ({ name }: Pick<ShuffleOwner, 'name'>): string =>
  `rss-coordinator-${name}`;
export const headlessName = (workload: string): string => `${workload}-headless`;

export const serverSelector = (shuffle: Pick<ShuffleOwner, 'name'>): Labels => ({
  app: serverSetName(shuffle),
  [SERVER_LABEL]: 'true',
});

/** The names of the coordinators' Deployments, which are also the values of their pods' `app` label. */
export function coordinatorNames(
  shuffle: Pick<ShuffleOwner, 'name' | 'spec'>,
  count: number = shuffle.spec.coordinator.count,
): string[] {
  return Array.from({ length: count }, (_, index) => `${coordinatorBaseName(shuffle)}-${index}`);
}

/** The inverse of `coordinatorNames`: the RemoteShuffleService that a coordinator's Deployment is named for. */
export function shuffleNameOfCoordinator(deployment: string): string | undefined {
  return /^rss-coordinator-(.+)-\d+$/.exec(deployment)?.[1];
}

/** The coordinators' addresses, as Uniffle's `rss.coordinator.quorum` lists them. */
export function quorumOf(shuffle: ShuffleOwner): string {
  return coordinatorNames(shuffle)
    .map((name) => `${headlessName(name)}:${shuffle.spec.coordinator.rpcPort}`)
    .join(',');
}
