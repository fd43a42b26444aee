// Rules about replicas that run and write nothing. Muster sees only the lines that the container runtime has stored,
// and the runtime holds a line back until it ends, so silence is not always a hang.

import { type Incident, TrainingAnnotation, type TrainingPolicy } from '@muster/crd-schema';
import { replicaIndexOf, replicaTypeOf } from '@muster/labels';
import { readLog } from '../advice/commands.ts';
import type { AdviceSubject } from '../advice/subject.ts';
import type { LogLine, LogTail } from '../evidence.ts';
import type { Finding } from '../finding.ts';
import { findStoppedProgress, onlyRepeats } from '../logs/stopped-progress.ts';
import { wrapperStateOf } from '../pods/wrapper.ts';
import { ago, lines, quoted, sentence, span } from '../text.ts';
import { subjectOf } from './advice-subject.ts';
import { adviceForErrorWithoutExit, errorWithoutExit } from './error-without-exit.ts';
import type { Facts } from './facts.ts';
import { mainContainerOf, mainState } from './main-container.ts';

const REPORTED = 'It seems to be stalled: ';
const NAMES_SHOWN = 3;
/** Silence for this long is mentioned, although it is too short to call the job stuck. */
const NOTABLE_SILENCE_MS = 2 * 60_000;
const { stallTimeoutMs: TIMEOUT, stallAction: ACTION, progressText: PROGRESS_TEXT } = TrainingAnnotation;
const BARS =
  'A progress bar that redraws one line is invisible, because the container runtime holds a line back until it ends.';

export const notableSilenceMs = ({ stallTimeoutMs = Infinity }: TrainingPolicy): number =>
  Math.min(NOTABLE_SILENCE_MS, stallTimeoutMs);

/** A stall that only warns, under `muster/stall-action: report`. */
export function reportedStall(facts: Facts): Finding | undefined {
  const wait = facts.waits.find((each) => each.startsWith(REPORTED));
  if (!wait) return undefined;
  const raised = errorWithoutExit(facts);
  if (raised) return { ...raised, cause: 'Stalled', evidence: [quoted(wait)] };
  return {
    cause: 'Stalled',
    summary: sentence(quoted(wait)),
    ...explainStall(facts, wait, subjectOf(facts)),
  };
}

/** The evidence and the advice for a stall, which is under way if `subject` has no incident. */
export function explainStall(
  facts: Facts,
  summary: string,
  subject: AdviceSubject,
): Pick<Finding, 'evidence' | 'next'> {
  const { incident } = subject;
  if (incident?.error)
    return {
      evidence: [],
      next: [...adviceForErrorWithoutExit(incident.error), ...readStalledLogs(facts, subject)],
    };
  const bar = showsBars(facts) ? 'visible' : incident ? heldBackBar(facts, incident) : 'unknown';
  // A stall that was only reported shows that the action is `report`, even if an older operator recorded no defaults.
  const canReport = incident && facts.policy.stallAction !== 'report';
  const remedies = `print a whole line now and then, ${canReport ? `raise ${TIMEOUT}, or set ${ACTION}: report` : `or raise ${TIMEOUT}`}`;
  if (typeof bar === 'object')
    return {
      evidence: [
        `${bar.pod} was drawing a progress bar, so the job may have been healthy: ${bar.text}`,
        BARS,
      ],
      next: [`Beside the bar, ${remedies}.`, 'If the bar had stopped moving too, it was a real hang.'],
    };
  const hasText = summary.includes(' a line that contains ');
  return {
    evidence: lines(bar === 'none' && 'No replica was drawing a progress bar when it was stopped.'),
    next: lines(
      'Look for a hang, such as a collective that one rank never joined.',
      ...(incident ? readStalledLogs(facts, subject) : [lookInside(facts), restart(facts)]),
      hasText && `Check that the program's progress lines contain the text of ${PROGRESS_TEXT}.`,
      bar === 'unknown' && BARS,
      bufferingNote(facts),
      `If the job is only quiet, ${remedies}.`,
    ),
  };
}

/** Under a stall timeout a wrapper ends unfinished lines, so a progress bar that moves is not silence. */
function showsBars({ pods = [] }: Facts): boolean {
  return pods.length > 0 && pods.every((pod) => wrapperStateOf(pod)?.instruction.endLinesAfterSeconds);
}

/**
 * When a container is stopped, its unfinished line reaches the log. So only the logs of stopped containers can show a
 * bar or rule one out. The kept logs cannot, since they were read while the containers ran.
 */
function heldBackBar(facts: Facts, incident: Incident): { pod: string; text: string } | 'none' | 'unknown' {
  const { logTails, pods = [], unseen = [] } = facts;
  if (incident.action !== 'Fail' || !logTails?.read.length) return 'unknown';
  // A bar that ended before the silence began, such as that of a download, explains nothing. Half of the silence
  // allows for the node's clock.
  const seconds = Number(/ for (\d+) s(?:,|$)/.exec(incident.summary)?.[1] ?? 0);
  const isLate = ({ at }: LogLine): boolean => Date.parse(at) >= Date.parse(incident.at) - seconds * 500;
  for (const { pod, lines: tail } of logTails.read) {
    const bar = tail.findLast((line) => line.isRedrawn && isLate(line));
    if (bar) return { pod, text: bar.text };
  }
  const isConclusive =
    !pods.some((pod) => mainState(facts, pod)?.running) &&
    pods.length >= facts.wanted &&
    !unseen.some(({ what }) => what.includes('log of ') || what.includes('logs of ')) &&
    logTails.read.every(({ isWhole, lines: tail }) => isWhole || !tail.every(isLate));
  return isConclusive ? 'none' : 'unknown';
}

function readStalledLogs({ pods, kubectlArgs }: Facts, subject: AdviceSubject): string[] {
  const hasPods = subject.incident?.action === 'Fail' && !!pods?.length;
  return hasPods ? [`Read the logs: kubectl muster logs ${kubectlArgs}`] : readLog(subject);
}

/** A hang that no stall timeout can catch, because one replica goes on writing something other than progress. */
export function noProgress(facts: Facts): Finding | undefined {
  const { logTails, policy, now, kubectlArgs } = facts;
  const stopped = findStoppedProgress(logTails?.read ?? [], policy.stallTimeoutMs, now);
  if (!stopped) return undefined;
  const { silent, last, heartbeat } = stopped;
  // The user has said what progress looks like, and that outranks a guess.
  if (policy.progressText !== undefined && heartbeat.text.includes(policy.progressText)) return undefined;

  // The text is the program's, and goes into a command that a user may paste, so only plain words are taken.
  const words = /[A-Za-z][A-Za-z ]{2,30}[=:]?(?= ?\d)/.exec(last.text)?.[0].trim() ?? 'TEXT';
  const settings = lines(
    policy.progressText === undefined && `${PROGRESS_TEXT}='${words}'`,
    policy.stallTimeoutMs === undefined && `${TIMEOUT}=15m`,
  );
  return {
    cause: 'NoProgress',
    summary: `It seems to hang: ${someNames(silent)} last reported progress ${ago(last.at, now)}, and ${heartbeat.pod} only repeats itself.`,
    evidence: [`The last progress: ${last.text}`, `What ${heartbeat.pod} repeats: ${heartbeat.text}`],
    next: lines(
      lookInside(facts, silent[0]),
      restart(facts),
      settings.length > 0 &&
        `To have Muster catch this, by counting only progress lines: kubectl annotate ${kubectlArgs} --overwrite ${settings.join(' ')}`,
    ),
  };
}

/** What to say of a job that looks healthy, if no replica has written for long. That alone does not prove a hang. */
export function silenceNote(facts: Facts): Pick<Finding, 'summary' | 'next' | 'silentSince'> | undefined {
  const { logTails, pods = [], policy, history, now, kubectlArgs } = facts;
  if (!logTails?.read.length) return undefined;
  const lastSign = [
    ...logTails.read.map(({ lines: tail, startedAt }) => tail.at(-1)?.at ?? startedAt),
    ...pods.map((pod) => mainState(facts, pod)?.running?.startedAt),
  ].reduce((latest, at) => Math.max(latest, Date.parse(at ?? '') || 0), 0);
  const silence = now - lastSign;
  if (lastSign === 0 || silence < notableSilenceMs(policy)) return undefined;
  const hasTimeout =
    policy.stallTimeoutMs !== undefined || history.some(({ reason }) => reason === 'Stalled');
  const who =
    logTails.read.length < logTails.total ? `none of the ${logTails.read.length} that were read` : 'none';
  return {
    summary: `Its replicas run, but ${who} has written a line for ${span(silence)}.`,
    silentSince: new Date(lastSign).toISOString(),
    next: lines(
      lines('It may hang, or only be quiet.', !showsBars(facts) && BARS).join(' '),
      bufferingNote(facts),
      lookInside(facts),
      !hasTimeout &&
        `To have Muster act on such silence: kubectl annotate ${kubectlArgs} --overwrite ${TIMEOUT}=30m`,
    ),
  };
}

/**
 * What to say of a job that looks healthy, if every replica has long been silent or only repeats itself. Unlike in
 * `noProgress`, no earlier progress is in sight, so this may be all that the job ever writes.
 */
export function heartbeatNote(facts: Facts): Pick<Finding, 'summary' | 'next'> | undefined {
  const { logTails: { read = [] } = {}, policy, now } = facts;
  const timeoutMs = notableSilenceMs(policy);
  const isSilent = ({ lines: tail }: LogTail): boolean =>
    !(now - Date.parse(tail.at(-1)?.at ?? '') < timeoutMs);
  const [silent, writing] = [read.filter(isSilent), read.filter((tail) => !isSilent(tail))];
  const hasBeenSilentThatLong = silent.some(({ lines: tail }) => tail.length > 0);
  const [first] = writing;
  const { progressText } = policy;
  const isProgress = ({ text }: LogLine): boolean =>
    progressText !== undefined && text.includes(progressText);
  if (!first || !hasBeenSilentThatLong || writing.some(({ lines: tail }) => tail.some(isProgress)))
    return undefined;
  if (!writing.every(({ lines: tail }) => onlyRepeats(tail))) return undefined;
  return {
    summary: `Its replicas run, but ${first.pod} only repeats itself, and nothing has come from ${someNames(silent.map(({ pod }) => pod))} for over ${span(timeoutMs)}.`,
    next: lines(
      'It may hang, or only be quiet.',
      lookInside(facts, silent[0]?.pod),
      progressText === undefined &&
        `So that a repeated line does not count as progress, set ${PROGRESS_TEXT} to a text that only progress lines contain${policy.stallTimeoutMs === undefined ? `, and set ${TIMEOUT}` : ''}.`,
    ),
  };
}

function someNames(pods: readonly string[]): string {
  const more = pods.length - NAMES_SHOWN;
  return `${pods.slice(0, NAMES_SHOWN).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** The operator sets the variable for some kinds, so the pods are asked and not the template. */
function bufferingNote(facts: Facts): string | false {
  const mayBuffer = facts.pods?.some(({ spec }) => {
    const { env = [], command = [], args = [] } = mainContainerOf(facts, spec) ?? {};
    return (
      !env.some(({ name, value, valueFrom }) => name === 'PYTHONUNBUFFERED' && (value || valueFrom)) &&
      !/python[\d.]* -u\b/.test([...command, ...args].join(' '))
    );
  });
  return !!mayBuffer && 'Python holds its output back too, unless you set PYTHONUNBUFFERED=1.';
}

/** Not every kind gives its pods a rank, so a particular pod is named by its type and index. */
function lookInside({ pods, kubectlArgs }: Facts, name?: string): string {
  const pod = pods?.find(({ metadata }) => metadata.name === name);
  const which = pod ? `--type ${replicaTypeOf(pod)} --index ${replicaIndexOf(pod) ?? 0}` : '--rank 0';
  return `See where a rank waits, for example with py-spy: kubectl muster exec ${kubectlArgs} ${which} -- COMMAND`;
}

const restart = ({ kubectlArgs }: Facts): string =>
  `If it hangs, start it again: kubectl muster restart ${kubectlArgs}`;
