import { type ReplicaCount, replicaName } from '@muster/labels';

const MAX_LABEL_LENGTH = 63;
const SUFFIX = /-rerun-(\d{1,9})$/;

/**
 * `mnist-rerun-1`, and for later reruns of either job the next number. The old name is cut as far as is needed for
 * the name of every replica to be a DNS label.
 */
export function rerunName(old: string, groups: readonly ReplicaCount[], taken: readonly string[]): string {
  const longestEnding = Math.max(
    0,
    ...groups.map((group) => replicaName('', group, Math.max(0, group.replicas - 1)).length),
  );
  const nameFor = (number: number): string => {
    const suffix = `-rerun-${number}`;
    const room = Math.max(1, MAX_LABEL_LENGTH - longestEnding - suffix.length);
    return (
      old
        .replace(SUFFIX, '')
        .slice(0, room)
        .replace(/[.-]+$/, '') + suffix
    );
  };
  const used = [old, ...taken].flatMap((name) => {
    const number = Number(SUFFIX.exec(name)?.[1] ?? 0);
    return name === old || name === nameFor(number) ? [number] : [];
  });
  return nameFor(used.reduce((a, b) => Math.max(a, b)) + 1);
}
