import { Readable } from 'node:stream';
import { type KeptLogRef, keptLogsName, parseKeptLogKey } from '@muster/crd-schema';
import { ConfigMaps, hasStatus } from '@muster/kube-client';
import { replicaTypesOf } from '../cluster/replica-filter.ts';
import type { JobWorkload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { entriesOf, type LogEntry } from './entries.ts';

export interface KeptLog extends KeptLogRef {
  readonly text: string;
}

export interface KeptLogs {
  readonly logs: readonly KeptLog[];
  /** Why the ConfigMap cannot be used, as a clause. */
  readonly problem?: string;
}

/** Reads the ends of the logs that the operator kept of a job's failed attempts. */
export async function readKeptLogs({ client }: Context, job: JobWorkload): Promise<KeptLogs> {
  const { namespace, uid } = job.object.metadata;
  const name = keptLogsName(job.object.metadata);
  try {
    const configMap = await client.get(ConfigMaps, { namespace, name });
    if (!configMap) return { logs: [] };
    // Anyone who may create a ConfigMap can take the name, so the name alone does not show that these are the job's logs.
    if (!configMap.metadata.ownerReferences?.some((owner) => owner.uid === uid))
      return { logs: [], problem: `the ConfigMap ${name} does not belong to this job` };
    const types = replicaTypesOf(job);
    const logs = Object.entries(configMap.data ?? {}).flatMap(([key, text]) => {
      const ref = parseKeptLogKey(key);
      return ref && ref.attempt > 0 && types.includes(ref.type) ? [{ ...ref, text }] : [];
    });
    return { logs };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const problem = `you may not get configmaps in namespace ${namespace}, where ${name} holds the kept logs`;
    return { logs: [], problem };
  }
}

export async function keptEntries({ text }: KeptLog): Promise<LogEntry[]> {
  const chunks: LogEntry[][] = [];
  for await (const entries of entriesOf(Readable.from([Buffer.from(text)]))) chunks.push(entries);
  return chunks.flat();
}
