import {
  type Action,
  normal,
  type Notice,
  type Poll,
  targetOf,
  timestamp,
  warning,
} from '@muster/controller-runtime';
import { type Drain, type DrainStatus, ShuffleAnnotation } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import { coordinatorNames, excludeFile, serverConf, type Shuffle } from '../objects/index.ts';
import type { Scene } from '../scene.ts';
import type { Server } from '../server-source.ts';
import {
  type Coordinator,
  coordinatorProbe,
  type CoordinatorQuery,
  TOUCH_ANNOTATION,
} from '../uniffle/coordinator-probe.ts';
import { isFailure } from '../uniffle/http.ts';
import { serverProbe } from '../uniffle/server-probe.ts';
import { advance, type Demand, type Progress, type Situation } from './machine.ts';
import { newsOf } from './news.ts';
import { quorumOf } from './quorum.ts';
import { exclusionsOf } from './replace.ts';

export interface DrainPlan {
  /** For the record. */
  readonly drains: Drain[];
  readonly notices: readonly Notice[];
  readonly excluded: readonly string[];
  readonly needsNewest: boolean;
  readonly actions: readonly Action[];
  readonly polls: readonly Poll[];
  readonly statuses: readonly DrainStatus[];
  /** Servers that wait for their turn. */
  readonly queued: number;
}

export type DrainTerms = Pick<Situation, 'demands' | 'atOnce' | 'isReplaced' | 'yields'>;

const COORDINATORS = 'coordinators';
const POLL_MS = 1000;
/** A few say who is next. A thousand would only make the status heavy. */
const QUEUED_SHOWN = 5;

/** Connects the drain's state machine to what is observed, and turns its outcome into writes and polls. */
export function planDrains(scene: Scene, terms: DrainTerms): DrainPlan {
  const { service, shuffle, record, servers, observed, now } = scene;
  const file = excludeFile(shuffle, observed);
  const reading = observed.reading(coordinatorProbe, COORDINATORS)?.value;
  const quorum = quorumOf(reading);
  const situation: Situation = {
    ...terms,
    servers,
    quorum,
    file: file?.entries,
    // With no coordinator running nobody is waited for, but one that comes back must find the file written.
    skipsExclusion: isTerminating(service) && !file,
    conf: serverConf(shuffle, observed),
    rpcPort: shuffle.spec.shuffleServer.rpcPort,
    deadlineMs: shuffle.policy.drainDeadlineMs,
    now,
    load: ({ metadata }) => observed.reading(serverProbe, metadata.uid),
  };

  const { progress, queued, needsNewest } = advance(record.drains, situation);
  const drains = progress.map(({ drain }) => drain);
  const living = progress.flatMap((each) => {
    const server = servers.get(each.drain.pod);
    const isWatched =
      server?.metadata.uid === each.drain.uid && !['Replacing', 'Readmitting'].includes(each.drain.step);
    return isWatched ? [{ ...each, server }] : [];
  });
  const touches = file && reading && !isFailure(reading) ? touch(reading, file.resourceVersion) : [];

  return {
    drains,
    notices: newsOf(record.drains, progress, situation, shuffle.namespace),
    excluded: exclusionsOf(drains),
    needsNewest,
    actions: [...touches, ...living.filter(({ isDue }) => isDue).map(({ server }) => deleteServer(server))],
    polls: [
      ...(drains.length > 0
        ? [
            {
              key: COORDINATORS,
              probe: coordinatorProbe,
              target: coordinatorQuery(shuffle, true),
              everyMs: POLL_MS,
            },
          ]
        : []),
      ...living.filter(({ server }) => server.mayHoldData).map(({ server }) => pollServer(scene, server)),
    ],
    statuses: [
      ...progress.map((each) =>
        statusOf(each, living.find(({ drain }) => drain === each.drain)?.server, situation),
      ),
      ...queued.slice(0, QUEUED_SHOWN).map((demand) => queuedStatus(demand, scene)),
    ],
    queued: queued.length,
  };
}

export function coordinatorQuery(shuffle: Shuffle, ask: boolean): CoordinatorQuery {
  return {
    namespace: shuffle.namespace,
    apps: coordinatorNames(shuffle),
    httpPort: shuffle.spec.coordinator.httpPort,
    ask,
  };
}

function pollServer({ shuffle }: Scene, { metadata, ip, httpPort }: Server): Poll {
  return {
    key: metadata.uid,
    probe: serverProbe,
    target: { ip, port: httpPort ?? shuffle.spec.shuffleServer.httpPort },
    everyMs: POLL_MS,
  };
}

function touch(coordinators: readonly Coordinator[], version: string): Action[] {
  return coordinators
    .filter(({ roster, touched }) => roster && touched !== version)
    .map(({ namespace, name, uid }) => ({
      verb: 'patch',
      resource: Pods,
      target: { namespace, name, uid },
      type: 'merge',
      body: { metadata: { annotations: { [TOUCH_ANNOTATION]: version } } },
      outdates: COORDINATORS,
    }));
}

function deleteServer(server: Server): Action {
  const { name } = server.metadata;
  return {
    verb: 'delete',
    resource: Pods,
    target: targetOf(server),
    onSuccess: [normal('SuccessfulDeletePod', `Deleted pod ${name}`)],
    onFailure: [warning('FailedDeletePod', `Could not delete pod ${name}`)],
  };
}

function statusOf(
  { drain, waitingFor }: Progress,
  server: Server | undefined,
  { load }: Situation,
): DrainStatus {
  const { pod, cause, step, startedAt, ids } = drain;
  const value = server && load(server)?.value;
  return {
    pod,
    cause,
    step,
    since: timestamp(startedAt),
    waitingFor,
    ...(ids.length > 0 && { serverIds: ids }),
    ...(value && !isFailure(value) && { applications: Math.min(Math.ceil(value.applications), 2 ** 31 - 1) }),
  };
}

function queuedStatus({ server, cause }: Demand, { status, now }: Scene): DrainStatus {
  const pod = server.metadata.name;
  const since =
    status.drains?.find((each) => each.pod === pod && each.step === 'Queued')?.since ?? timestamp(now);
  return {
    pod,
    cause,
    step: 'Queued',
    since,
    waitingFor: `its turn; ${ShuffleAnnotation.maxDraining} sets how many are drained at once`,
  };
}
