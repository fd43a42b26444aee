import type { Reading } from '@muster/controller-runtime';
import { type Drain, ServerAnnotation } from '@muster/crd-schema';
import type { Server } from '../server-source.ts';
import { type Failure, isFailure } from '../uniffle/http.ts';
import { DEFAULT_EXPIRY, EXPIRY_KEY, type ServerLoad } from '../uniffle/server-probe.ts';
import { derivedIds, excludes, hasEverHeard, listedIds, type Quorum } from './quorum.ts';

// The first half of a drain, while the server lives: Identifying, Excluding, Emptying.

/** Why a server may go. */
export type Grounds = 'Empty' | 'NotRunning' | 'NeverRegistered' | 'Override' | 'Deadline';

/** A drain after one look, and either what it waits for or why it need not. */
export type Assessment = { readonly drain: Drain } & (
  | { readonly grounds: Grounds }
  /** `isUnseen`: nothing is known either way, as just after a restart, so an earlier finding stands. */
  | { readonly grounds?: undefined; readonly waitingFor: string; readonly isUnseen?: boolean }
);

export interface Surroundings {
  readonly quorum: Quorum;
  /** The exclude file's lines; `undefined` if there is no file. */
  readonly file: readonly string[] | undefined;
  /** What to wait for until the file is as the record says, and every coordinator has loaded just that. */
  readonly unsettled: string | undefined;
  /** In a teardown that has lost its exclude file, there is no way to tell the coordinators. */
  readonly skipsExclusion: boolean;
  readonly conf: ReadonlyMap<string, string> | undefined;
  readonly rpcPort: number;
  readonly deadlineMs: number | undefined;
  readonly now: number;
}

type Load = Reading<ServerLoad | Failure> | undefined;

/** The gauge's timer can run late. */
const MARGIN_MS = 1000;
/** A reading older than this, as while the next one hangs, says nothing of the present. */
const FRESH_MS = 5000;
const MOST_IDS = 8;

export function assess(before: Drain, server: Server, load: Load, around: Surroundings): Assessment {
  const { quorum, now, deadlineMs } = around;
  const isKnown = 'voices' in quorum && quorum.voices.some((voice) => hasEverHeard(voice, server));
  const drain = isKnown ? { ...before, unproven: undefined } : before;

  if (!server.mayHoldData) return { drain, grounds: 'NotRunning' };
  if (server.isForced) return { drain, grounds: 'Override' };
  // Clients find servers only through a coordinator, so one that none has ever heard from was never given data.
  const isUnheard = drain.unproven && 'voices' in quorum && quorum.voices.length > 0;
  if (isUnheard && isFailure(load?.value)) return { drain, grounds: 'NeverRegistered' };

  const assessment = exclude(drain, server, load, around) ?? empty(drain, load, around);
  const isOverdue = deadlineMs !== undefined && now >= drain.startedAt + deadlineMs;
  return !assessment.grounds && isOverdue ? { drain: assessment.drain, grounds: 'Deadline' } : assessment;
}

/** `undefined` once no coordinator hands the server out. It is checked on every pass, since coordinators come and go. */
function exclude(drain: Drain, server: Server, load: Load, around: Surroundings): Assessment | undefined {
  const { quorum, file = [], unsettled } = around;
  if (around.skipsExclusion) return undefined;
  if ('silence' in quorum)
    return { drain, waitingFor: quorum.silence, isUnseen: quorum.isPending && isStillQuiet(drain, load) };

  const listed = listedIds(quorum.voices, server);
  const found =
    listed.length > 0 || drain.ids.length > 0
      ? listed
      : derivedIds(server, server.rpcPort ?? around.rpcPort, around.conf);
  const ids = [...new Set([...drain.ids, ...found])].slice(-MOST_IDS);
  if (ids.length === 0)
    return { drain: backTo('Identifying', drain), waitingFor: 'the pod to have an address' };
  if (drain.ids.length === 0 && unsettled)
    return { drain: backTo('Identifying', drain), waitingFor: unsettled };

  const excluding = { ...backTo('Excluding', drain), ids };
  if (!ids.every((id) => file.includes(id)))
    return { drain: excluding, waitingFor: 'the exclude file to be written' };
  const behind = quorum.voices.find((voice) => !excludes(voice, server, file));
  return behind && { drain: excluding, waitingFor: `coordinator ${behind.name} to load the exclude file` };
}

/** The gauge is stale by design, so a zero counts only after a whole period in which no application has arrived. */
function empty(before: Drain, load: Load, { conf, now }: Surroundings): Assessment {
  const drain: Drain = before.step === 'Drained' ? before : { ...before, step: 'Emptying' };
  if (!load || now - load.endedAt > FRESH_MS)
    return { drain, waitingFor: 'the server to answer', isUnseen: true };
  if (isFailure(load.value)) {
    const wayOut = `Its data is unknown, so it stays; to let it go, annotate the pod ${ServerAnnotation.forceDelete}=true`;
    return { drain, waitingFor: `the server's metrics: ${load.value.failure}. ${wayOut}` };
  }

  const { applications, total, expiry } = load.value;
  const quiet = drain.quiet?.total === total ? drain.quiet : { total, since: now };
  const periodMs = (millisOf(expiry) ?? millisOf(conf?.get(EXPIRY_KEY)) ?? Number(DEFAULT_EXPIRY)) / 2;
  const watched = { ...drain, quiet };
  if (applications > 0)
    return {
      drain: watched,
      waitingFor: `${applications} ${applications === 1 ? 'application' : 'applications'} to finish`,
    };
  return load.startedAt >= quiet.since + periodMs + MARGIN_MS
    ? { drain: watched, grounds: 'Empty' }
    : {
        drain: watched,
        waitingFor: `a quiet period of ${periodMs / 1000} s, as the count of applications can be that old`,
      };
}

/** Whether the server was found quiet, and has said nothing else since. */
function isStillQuiet({ quiet }: Drain, load: Load): boolean {
  if (!quiet || !load) return quiet !== undefined;
  return !isFailure(load.value) && load.value.applications === 0 && load.value.total === quiet.total;
}

function backTo(step: 'Identifying' | 'Excluding', drain: Drain): Drain {
  return { ...drain, step, quiet: undefined, drainedAt: undefined };
}

function millisOf(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,15}$/.test(text.trim()) ? Number(text) : undefined;
}
