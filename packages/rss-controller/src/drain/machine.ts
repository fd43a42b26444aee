import type { Reading } from '@muster/controller-runtime';
import { type Drain, MOST_DRAINS } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import { keyOf, type Server } from '../server-source.ts';
import type { Failure } from '../uniffle/http.ts';
import type { ServerLoad } from '../uniffle/server-probe.ts';
import { assess, type Assessment, type Grounds, type Surroundings } from './empty.ts';
import { awaitReplacement, awaitSettled, exclusionsOf } from './replace.ts';

/** A server that something wants gone. */
export interface Demand {
  readonly server: Server;
  readonly cause: Drain['cause'];
  readonly toNewest: boolean;
}

export interface Situation extends Omit<Surroundings, 'unsettled'> {
  /** By pod name. */
  readonly servers: ReadonlyMap<string, Server>;
  /** The most pressing first. */
  readonly demands: readonly Demand[];
  readonly atOnce: number;
  load(server: Server): Reading<ServerLoad | Failure> | undefined;
  /** Whether the StatefulSet will make a new pod of this name. */
  isReplaced(pod: string): boolean;
  /** Whether a pod made now would get the template that this drain wants for it. */
  yields(toNewest: boolean): boolean;
}

export interface Progress {
  readonly drain: Drain;
  readonly waitingFor: string;
  /** Set when this pass has found that the server may go. */
  readonly grounds?: Grounds | undefined;
  /** Its pod is to be deleted, once the record says so. */
  readonly isDue?: boolean;
}

export interface Outcome {
  readonly progress: readonly Progress[];
  /** Those that wait for their turn. */
  readonly queued: readonly Demand[];
  /** Whether the StatefulSet should give new pods its newest template. */
  readonly needsNewest: boolean;
}

/** How long a drained server waits for its evictor to come back. Were we to delete it, the retry would hit the replacement. */
const EVICTION_PATIENCE_MS = 2 * 60_000;
const OTHER_EXCLUSION = "another server's exclusion to be confirmed";

/** Moves every drain as far as what is observed allows. All state is in `drains`, so a restart resumes at any step. */
export function advance(drains: readonly Drain[], situation: Situation): Outcome {
  const { active, leaving, queued } = admit(drains, situation);
  const unsettled = awaitSettled(
    exclusionsOf([...active.map(({ drain }) => drain), ...leaving]),
    situation.file,
    situation.quorum,
  );
  const assessed = active.map(({ drain, server }) =>
    assess(drain, server, situation.load(server), { ...situation, unsettled }),
  );

  const newest = templateWanted(assessed, leaving, situation);
  const living = assessed.map((assessment) => conclude(assessment, newest, situation));
  // A line that goes while another comes would leave the number of lines unchanged, which is all that 0.8 reports.
  const isAdding = living.some(({ drain }) => drain.step === 'Excluding');
  const ending = leaving.flatMap((drain) => wind(drain, { isAdding, unsettled }, situation));
  return { progress: [...ending, ...living], queued, needsNewest: newest ?? false };
}

interface Active {
  readonly drain: Drain;
  readonly server: Server;
}

/** Sorts the recorded drains by whether their server still lives and is still wanted gone, and starts new ones. */
function admit(
  drains: readonly Drain[],
  { servers, demands, atOnce, now }: Situation,
): { active: Active[]; leaving: Drain[]; queued: Demand[] } {
  const unserved = new Map(demands.map((demand) => [demand.server.metadata.name, demand]));
  const active: Active[] = [];
  const leaving: Drain[] = [];
  // No line may leave the file while a new one is unconfirmed; see `advance`.
  const isAdding = drains.some(
    ({ pod, uid, step }) => step === 'Excluding' && unserved.get(pod)?.server.metadata.uid === uid,
  );

  for (const drain of drains) {
    const demand = unserved.get(drain.pod);
    const pod = servers.get(drain.pod);
    const isUnderWay = drain.step !== 'Replacing' && drain.step !== 'Readmitting';
    if (demand) {
      const { server, cause, toNewest } = demand;
      unserved.delete(drain.pod);
      // A replacement that is itself wanted gone, as in a rollback, takes over its predecessor's turn.
      const continues = isUnderWay && server.metadata.uid === drain.uid;
      const unproven = drain.step === 'Replacing' || undefined;
      const ids = isAdding && drain.step !== 'Readmitting' ? drain.ids : [];
      active.push({
        server,
        drain: continues
          ? { ...drain, cause, toNewest, key: keyOf(server) }
          : { ...begin(demand, now), unproven, ids },
      });
    } else if (!isUnderWay) {
      leaving.push(drain);
    } else {
      const isCancelled = pod?.metadata.uid === drain.uid && !isTerminating(pod);
      const cancelled = isAdding && drain.ids.length > 0 ? 'Emptying' : 'Readmitting';
      const step = isCancelled ? cancelled : 'Replacing';
      leaving.push({ ...drain, step, quiet: undefined, ...(isCancelled && { drainedAt: undefined }) });
    }
  }

  const queued: Demand[] = [];
  for (const demand of unserved.values()) {
    const { server } = demand;
    // The limit keeps enough servers taking work. One that is not running takes none, and an override is meant now.
    const limit = !server.mayHoldData || server.isForced ? MOST_DRAINS : Math.min(atOnce, MOST_DRAINS);
    if (active.length + leaving.length < limit) active.push({ server, drain: begin(demand, now) });
    else queued.push(demand);
  }
  return { active, leaving, queued };
}

function begin({ server, cause, toNewest }: Demand, now: number): Drain {
  const { name: pod, uid } = server.metadata;
  return { pod, uid, key: keyOf(server), cause, step: 'Identifying', startedAt: now, ids: [], toNewest };
}

/** The StatefulSet can serve one choice of template at a time. It goes to whoever is closest to needing a new pod. */
function templateWanted(
  assessed: readonly Assessment[],
  leaving: readonly Drain[],
  situation: Situation,
): boolean | undefined {
  const lacksSuccessor = ({ pod, uid, step }: Drain): boolean =>
    step === 'Replacing' && (situation.servers.get(pod)?.metadata.uid ?? uid) === uid;
  return [
    ...leaving.filter(lacksSuccessor),
    ...assessed.filter(({ drain }) => drain.step === 'Drained').map(({ drain }) => drain),
    ...assessed.filter(({ grounds }) => grounds).map(({ drain }) => drain),
  ].find(({ pod }) => situation.isReplaced(pod))?.toNewest;
}

/** Marks a server Drained, which is what the webhook goes by, or takes the mark back. */
function conclude(
  assessment: Assessment,
  newest: boolean | undefined,
  { yields, isReplaced, now }: Situation,
): Progress {
  const { drain, grounds } = assessment;
  const undrained: Drain =
    drain.step === 'Drained' ? { ...drain, step: 'Emptying', drainedAt: undefined } : drain;
  if (grounds === undefined)
    return { drain: assessment.isUnseen ? drain : undrained, waitingFor: assessment.waitingFor };

  const getsItsTemplate =
    !isReplaced(drain.pod) ||
    (yields(drain.toNewest) && (newest === drain.toNewest || yields(!drain.toNewest)));
  if (!getsItsTemplate) return { drain: undrained, waitingFor: 'the StatefulSet to be ready to replace it' };

  const drainedAt = drain.drainedAt ?? now;
  const awaitsEvictor = drain.cause === 'Eviction' && now < drainedAt + EVICTION_PATIENCE_MS;
  return {
    drain: { ...drain, step: 'Drained', drainedAt, stopped: grounds === 'NotRunning' || undefined },
    grounds,
    isDue: !awaitsEvictor,
    waitingFor: awaitsEvictor
      ? 'the eviction to be tried again; it is deleted after two minutes without one'
      : 'its pod to be deleted',
  };
}

/** Nothing, once the drain is over. */
function wind(
  drain: Drain,
  file: { isAdding: boolean; unsettled: string | undefined },
  situation: Situation,
): Progress[] {
  const { servers, quorum, isReplaced, skipsExclusion } = situation;
  if (drain.step === 'Readmitting') {
    return file.unsettled && drain.ids.length > 0 && !skipsExclusion
      ? [{ drain, waitingFor: file.unsettled }]
      : [];
  }
  // It was called off, but keeps its line for now.
  if (drain.step !== 'Replacing') return [{ drain, waitingFor: OTHER_EXCLUSION }];
  const waitingFor =
    awaitReplacement(drain, servers.get(drain.pod), isReplaced(drain.pod), quorum) ??
    (file.isAdding && drain.ids.length > 0 ? OTHER_EXCLUSION : undefined);
  return [
    waitingFor
      ? { drain, waitingFor }
      : { drain: { ...drain, step: 'Readmitting' }, waitingFor: 'the exclude file to be written' },
  ];
}
