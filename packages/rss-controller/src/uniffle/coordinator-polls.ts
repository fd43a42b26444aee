import type { PollSource } from '@muster/controller-runtime';
import { MAX_COORDINATORS } from '@muster/crd-schema';
import { Deployments, Pods } from '@muster/kube-client';
import { formatOneOf } from '@muster/labels';
import { type CoordinatorPod, type DeploymentVersion, trimCoordinator } from '../coordinator-source.ts';
import { coordinatorNames } from '../objects/names.ts';
import type { ShuffleOwner } from '../objects/shuffle-owner.ts';
import { type Address, type Failure, getJson, isFailure } from './http.ts';
import { metricsPath, type Registration, registrationsOf, sampleOf } from './replies.ts';

/** The shuffle servers that one coordinator knows. */
export interface ServerList {
  /** From Uniffle 0.10, this leaves out the excluded ones. */
  readonly listed: readonly Registration[];
  /** Always empty on Uniffle 0.8. */
  readonly excluded: readonly Registration[];
  readonly lost: readonly Registration[];
  /** How many lines of the exclude file the coordinator has loaded. */
  readonly loaded: number;
}

export interface CoordinatorAddress extends Address {
  /** Its pod's name. */
  readonly name: string;
}

export interface CoordinatorReply {
  readonly name: string;
  readonly servers: ServerList | Failure;
}

export interface CoordinatorQuery {
  readonly namespace: string;
  /** The values of the `app` label, on the pods and on their Deployments. */
  readonly apps: readonly string[];
  /** For a pod that does not state its own port. */
  readonly httpPort: number;
}

export interface ListedCoordinators {
  readonly pods: readonly CoordinatorPod[];
  readonly deployments: readonly DeploymentVersion[];
  /** One for each pod that is running. */
  readonly replies: readonly CoordinatorReply[];
}

/** Enough for about ten thousand shuffle servers. */
export const MAX_COORDINATOR_REPLY_BYTES = 16 * 1024 * 1024;

/**
 * Covers every name that a coordinator can have. After `count` is lowered the surplus ones go on assigning shuffle
 * servers until they have stopped, and with `coordinator.sync: false` they never stop.
 */
export function coordinatorQuery(shuffle: ShuffleOwner): CoordinatorQuery {
  return {
    namespace: shuffle.namespace,
    apps: coordinatorNames(shuffle, MAX_COORDINATORS),
    httpPort: shuffle.spec.coordinator.httpPort,
  };
}

export function runningAddresses(pods: readonly CoordinatorPod[], defaultPort: number): CoordinatorAddress[] {
  return pods
    .filter(({ isRunning }) => isRunning)
    .map(({ metadata: { name }, ip, httpPort = defaultPort }) => ({ name, ip, port: httpPort }));
}

/** Asks each coordinator which shuffle servers it knows. It sends nothing to the API server. */
export const askCoordinators: PollSource<readonly CoordinatorAddress[], readonly CoordinatorReply[]> = {
  read: (addresses, { signal }) =>
    Promise.all(
      addresses.map(async (address) => ({
        name: address.name,
        servers: await serverListAt(address, signal),
      })),
    ),
};

/** Lists the coordinators' pods from the API server, with or without our label. */
export const listCoordinators: PollSource<CoordinatorQuery, readonly CoordinatorPod[] | Failure> = {
  async read({ namespace, apps }, { client, signal }) {
    try {
      const labelSelector = formatOneOf('app', apps);
      const pods = await client.list(Pods, { namespace, labelSelector, lane: namespace, signal });
      return pods.map(trimCoordinator);
    } catch (error) {
      return { failure: (error as Error).message };
    }
  },
};

const listDeployments: PollSource<CoordinatorQuery, readonly DeploymentVersion[] | Failure> = {
  async read({ namespace, apps }, { client, signal }) {
    try {
      const found = await client.list(Deployments, {
        namespace,
        labelSelector: formatOneOf('app', apps),
        lane: namespace,
        signal,
      });
      return found.map(({ metadata: { uid, generation, deletionTimestamp } }) => ({
        uid,
        generation,
        isTerminating: deletionTimestamp !== undefined,
      }));
    } catch (error) {
      return { failure: (error as Error).message };
    }
  },
};

/**
 * Lists the pods and their Deployments, and asks the pods that are running, so the replies cover every coordinator
 * however stale the cache is.
 */
export const listAndAskCoordinators: PollSource<CoordinatorQuery, ListedCoordinators | Failure> = {
  async read(query, { client, signal }) {
    const pods = await listCoordinators.read(query, { client, signal });
    if (isFailure(pods)) return pods;
    const deployments = await listDeployments.read(query, { client, signal });
    if (isFailure(deployments)) return deployments;
    return {
      pods,
      deployments,
      replies: await askCoordinators.read(runningAddresses(pods, query.httpPort), { client, signal }),
    };
  },
};

async function serverListAt(address: Address, signal: AbortSignal): Promise<ServerList | Failure> {
  const ask = async <T>(path: string, read: (json: unknown) => T | undefined): Promise<T | Failure> => {
    const reply = await getJson(address, path, { signal, maxBytes: MAX_COORDINATOR_REPLY_BYTES });
    return isFailure(reply)
      ? reply
      : (read(reply.json) ?? { failure: `its reply to ${path} is not understood` });
  };
  const [listed, excluded, lost, loaded] = await Promise.all([
    ask('/api/server/nodes', registrationsOf),
    ask('/api/server/nodes?status=EXCLUDED', registrationsOf),
    ask('/api/server/nodes?status=LOST', registrationsOf),
    ask(metricsPath('exclude_server_num'), (json) => sampleOf(json, 'exclude_server_num')),
  ]);
  if (isFailure(listed)) return listed;
  if (isFailure(excluded)) return excluded;
  if (isFailure(lost)) return lost;
  return isFailure(loaded) ? loaded : { listed, excluded, lost, loaded };
}
