import {
  type Action,
  earliest,
  type EventSpec,
  normal,
  type Poll,
  type PollBackOff,
  type Report,
  targetOf,
  warning,
} from '@muster/controller-runtime';
import type { RecordedConf } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import { longestExpiryMs } from '../conf/recorded-conf.ts';
import { excludeFile } from '../objects/index.ts';
import type { ReconcileContext } from '../reconcile-context.ts';
import { addressOf, type ServerPod, serverPods } from '../server-source.ts';
import { applicationsOf, serverLoad } from '../uniffle/server-poll.ts';
import { surveyServers } from '../uniffle/server-survey.ts';
import { blockedDrainWarnings } from './blocked.ts';
import { advanceEmptiestFirst, postponementsAfter, SURVEY_POLL, surveyPolls } from './emptiest-first.ts';
import { quietEndsAt, quietPeriodMs } from './empty.ts';
import { holderPolls } from './holders.ts';
import { advance, type AdvanceResult, type DrainInput, type DrainProgress } from './machine.ts';
import { coordinatorPatches, coordinatorPolls, observeCoordinators } from './observe-coordinators.ts';
import { exclusionsOf } from './replace.ts';
import { type ActiveDrain, type DrainSummary, summarizeDrains } from './statuses.ts';
import { reportTransitions } from './transitions.ts';
import { notReadingExcludeFile } from './unread-file.ts';

export interface DrainPlan extends DrainSummary {
  readonly reports: readonly Report[];
  readonly excluded: readonly string[];
  /** The Deployments whose coordinator does not read the exclude file. */
  readonly notReading: readonly string[];
  /** For the upgrade's record. */
  readonly postponements: number | undefined;
  readonly needsNewest: boolean;
  readonly actions: readonly Action[];
  readonly polls: readonly Poll[];
  readonly events: readonly EventSpec[];
  /** The next drain deadline. */
  readonly requeueAt: number | undefined;
}

export interface DrainPolicy extends Pick<
  DrainInput,
  'requests' | 'maxDraining' | 'isReplaced' | 'wouldGetTemplate'
> {
  readonly conf: RecordedConf | undefined;
}

type ServerInput = Omit<DrainInput, 'coordinators'>;

const POLL_MS = 1000;
/** A release needs results that are at most 5 s old, so the polls back off only this far while one may be near. */
const MAX_POLL_MS_NEAR_RELEASE = 3000;

/** Gives the drain's state machine its inputs, and turns its result into writes and polls. */
export function planDrains(context: ReconcileContext, { conf, ...policy }: DrainPolicy): DrainPlan {
  const { service, shuffle, record, servers, observed, now } = context;
  const file = excludeFile(shuffle, observed);
  const input: ServerInput = {
    ...policy,
    servers,
    file: file?.entries,
    // The file is written even if no coordinator is running, since one may come back. Only a deleted file is skipped.
    skipsExclusion: isTerminating(service) && !file,
    recordedExpiryMs: (server) => longestExpiryMs(server, conf, shuffle.spec.configMapName),
    rpcPort: shuffle.spec.shuffleServer.rpcPort,
    nettyPort: conf?.nettyPort,
    deadlineMs: shuffle.policy.drainDeadlineMs,
    now,
    load: ({ metadata }) => observed.pollResult(serverLoad, metadata.uid),
  };

  const isEmptiestFirst =
    shuffle.policy.drainOrder === 'emptiest-first' && policy.requests.some(({ canWait }) => canWait);
  const survey = observed.pollResult(surveyServers, SURVEY_POLL)?.value;
  const advanceWith = (coordinators: DrainInput['coordinators']) =>
    isEmptiestFirst
      ? advanceEmptiestFirst(
          record.drains,
          { ...input, coordinators },
          { survey, postponements: record.upgrade?.postponements },
        )
      : advance(record.drains, { ...input, coordinators });
  const { views, needsList } = observeCoordinators(context, (watched) =>
    onlyWaits(advanceWith(watched), context, input),
  );
  const { progress, queued, needsNewest } = advanceWith(views);
  const active = activeDrains(progress, input);
  const summary = summarizeDrains(context, progress, active, queued);

  const isChoosing = isEmptiestFirst && queued.some(({ blockedBy }) => !blockedBy);
  const backOffOf = (waiting: readonly DrainProgress[], near: readonly ActiveDrain[]): PollBackOff => ({
    waitingFor: waiting.map(({ drain, waitingFor }) => `${drain.uid} ${drain.step} ${waitingFor}`).join(),
    maxMs: 'views' in views && isNearRelease(near, input) ? MAX_POLL_MS_NEAR_RELEASE : undefined,
  });
  const forAll = backOffOf(progress, active);
  const polls = [
    ...(progress.length > 0 || isChoosing ? coordinatorPolls(context, needsList) : []).map((poll) => ({
      ...poll,
      backOff: forAll,
    })),
    // Among many drains one is always changing, so each shuffle server's poll backs off by its own drain alone.
    ...active
      .filter(({ server }) => server.mayHoldData)
      .map((each) => ({ ...pollServer(context, each.server), backOff: backOffOf([each], [each]) })),
  ];
  const busy = active.filter(({ applications }) => applications).map(({ server }) => server);
  const deadlines = active
    .map(({ drain }) => drain.startedAt + (input.deadlineMs ?? -Infinity))
    .filter((at) => at > now);

  return {
    ...summary,
    reports: reportTransitions(record.drains, progress, input, shuffle.namespace),
    excluded: exclusionsOf(summary.drains),
    notReading: notReadingExcludeFile(context, summary.drains, views),
    postponements: postponementsAfter(record, progress),
    needsNewest,
    actions: [
      ...(record.drains.length > 0 ? coordinatorPatches(context, file?.resourceVersion) : []),
      ...active.filter(({ shouldDelete }) => shouldDelete).map(({ server }) => deleteServer(server)),
    ],
    polls: [
      ...polls,
      ...holderPolls(context, busy),
      ...(isChoosing ? surveyPolls(context, queued, views) : []),
    ],
    events: blockedDrainWarnings(progress, views, input),
    requeueAt: earliest(...deadlines),
  };
}

function activeDrains(progress: readonly DrainProgress[], { servers, load }: ServerInput): ActiveDrain[] {
  return progress.flatMap((each) => {
    const { pod, uid, step } = each.drain;
    const server = servers.get(pod);
    if (server?.metadata.uid !== uid || step === 'Replacing' || step === 'Readmitting') return [];
    return [{ ...each, server, applications: applicationsOf(load(server)) }];
  });
}

/** Whether every drain stays as it is recorded, and none is near its release. */
function onlyWaits({ progress }: AdvanceResult, { record }: ReconcileContext, input: ServerInput): boolean {
  return (
    JSON.stringify(progress.map(({ drain }) => drain)) === JSON.stringify(record.drains) &&
    !isNearRelease(activeDrains(progress, input), input)
  );
}

/**
 * Whether a drain is in its quiet period or about to release its shuffle server.
 * A quiet period proves nothing unless every coordinator excludes the shuffle server throughout, and it runs whether or
 * not there are applications. Once it is over, only an idle shuffle server needs the pods to be listed.
 */
function isNearRelease(active: readonly ActiveDrain[], input: ServerInput): boolean {
  return active.some(({ drain, server, applications, releaseReason }) => {
    if (releaseReason) return true;
    const { quiet } = drain;
    const periodMs = quietPeriodMs(drain, server, input.load(server), input) ?? 0;
    return quiet !== undefined && (applications === 0 || input.now < quietEndsAt(quiet, periodMs));
  });
}

function pollServer({ shuffle }: ReconcileContext, server: ServerPod): Poll {
  const configMap = { namespace: shuffle.namespace, name: server.configMap ?? shuffle.spec.configMapName };
  return {
    key: server.metadata.uid,
    probe: serverLoad,
    target: { ...addressOf(server, shuffle), configMap },
    everyMs: POLL_MS,
  };
}

function deleteServer(server: ServerPod): Action {
  const { name } = server.metadata;
  return {
    verb: 'delete',
    resource: Pods,
    source: serverPods,
    target: targetOf(server),
    onSuccess: [normal('SuccessfulDeletePod', `Deleted pod ${name}`)],
    onFailure: [warning('FailedDeletePod', `Could not delete pod ${name}`)],
  };
}
