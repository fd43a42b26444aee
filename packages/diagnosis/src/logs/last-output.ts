import { replicaIndexOf, replicaTypeOf } from '@muster/labels';
import type { JobEvidence } from '../evidence.ts';

/** The last line that one replica wrote. Both `at` and `text` are absent if its log is empty. */
export interface LastLine {
  readonly pod: string;
  /** The replica type, in lower case. */
  readonly type: string;
  readonly index: number;
  /** In RFC 3339, by its node's clock. */
  readonly at?: string | undefined;
  readonly text?: string | undefined;
}

export interface LastOutput {
  /** How many replicas there were to read. `replicas` has fewer if it is a sample, or if a log could not be read. */
  readonly total: number;
  readonly replicas: readonly LastLine[];
}

export function lastOutputOf({ logTails, pods = [] }: JobEvidence): LastOutput | undefined {
  if (!logTails?.read.length) return undefined;
  const byName = new Map(pods.map((pod) => [pod.metadata.name, pod]));
  const replicas = logTails.read.flatMap(({ pod: name, lines }): LastLine[] => {
    const pod = byName.get(name);
    if (!pod) return [];
    const { at, text } = lines.findLast((line) => line.text !== '') ?? lines.at(-1) ?? {};
    return [{ pod: name, type: replicaTypeOf(pod) ?? '', index: replicaIndexOf(pod) ?? 0, at, text }];
  });
  return { total: logTails.total, replicas };
}
