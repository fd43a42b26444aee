import type { Probe, Target } from '@muster/controller-runtime';
import { mayBeRunning } from '@muster/crd-schema';
import { Pods, type Stored } from '@muster/kube-client';
import { formatOneOf } from '@muster/labels';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { troubleOf } from '../pod-trouble.ts';
import { type Address, type Failure, getJson, isFailure } from './http.ts';
import { type Registration, registrationsOf, sampleOf } from './replies.ts';

/** Changing it makes the kubelet refresh the pod's ConfigMap volumes now, rather than within a minute or two. */
export const TOUCH_ANNOTATION = 'muster/exclude-file-version';

export interface Roster {
  /** From release 0.10 this leaves out the excluded. */
  readonly listed: readonly Registration[];
  /** Always empty on 0.8. */
  readonly excluded: readonly Registration[];
  readonly lost: readonly Registration[];
  /** How many lines of the exclude file it has loaded. */
  readonly loaded: number;
}

export interface Coordinator extends Target {
  readonly touched: string | undefined;
  readonly trouble: string | undefined;
  /** `undefined` unless it is running and was asked. */
  readonly roster: Roster | Failure | undefined;
}

export interface CoordinatorQuery {
  readonly namespace: string;
  /** Their pods' `app` labels. */
  readonly apps: readonly string[];
  readonly httpPort: number;
  /** False to look only at the pods. */
  readonly ask: boolean;
}

const CONTAINER = 'rss-coordinator';
/** Room for some ten thousand servers. */
const MAX_BYTES = 16 * 1024 * 1024;

/**
 * Coordinator pods share no label to watch them by, and adding one to their template is not ours to do. So they are
 * listed, only while something waits on them.
 */
export const coordinatorProbe: Probe<CoordinatorQuery, readonly Coordinator[] | Failure> = {
  async read({ namespace, apps, httpPort, ask }, { client, signal }) {
    let pods: Stored<Pod>[];
    try {
      pods =
        apps.length > 0
          ? await client.list(Pods, { namespace, labelSelector: formatOneOf('app', apps), signal })
          : [];
    } catch (error) {
      return { failure: (error as Error).message };
    }
    return Promise.all(
      pods.map(async (pod): Promise<Coordinator> => {
        const { name, uid, annotations } = pod.metadata;
        // One that is terminating still hands out servers until it has stopped.
        const roster =
          ask && mayBeRunning(pod, CONTAINER) ? await rosterAt(addressOf(pod, httpPort), signal) : undefined;
        return {
          namespace,
          name,
          uid,
          touched: annotations?.[TOUCH_ANNOTATION],
          trouble: troubleOf(pod),
          roster,
        };
      }),
    );
  },
};

/** The pod's own port, since the spec's may not have been rolled out. */
function addressOf({ spec, status }: Pod, fallback: number): Address {
  const env = spec?.containers.find(({ name }) => name === CONTAINER)?.env;
  return {
    ip: status?.podIP ?? '',
    port: Number(env?.find(({ name }) => name === 'COORDINATOR_HTTP_PORT')?.value ?? fallback),
  };
}

async function rosterAt(address: Address, signal: AbortSignal): Promise<Roster | Failure> {
  const ask = async <T>(path: string, read: (json: unknown) => T | undefined): Promise<T | Failure> => {
    const reply = await getJson(address, path, { signal, maxBytes: MAX_BYTES });
    return isFailure(reply)
      ? reply
      : (read(reply.json) ?? { failure: `its reply to ${path} is not understood` });
  };
  const [listed, excluded, lost, loaded] = await Promise.all([
    ask('/api/server/nodes', registrationsOf),
    ask('/api/server/nodes?status=EXCLUDED', registrationsOf),
    ask('/api/server/nodes?status=LOST', registrationsOf),
    ask('/metrics/server?name%5B%5D=exclude_server_num', (json) => sampleOf(json, 'exclude_server_num')),
  ]);
  if (isFailure(listed)) return listed;
  if (isFailure(excluded)) return excluded;
  if (isFailure(lost)) return lost;
  return isFailure(loaded) ? loaded : { listed, excluded, lost, loaded };
}
