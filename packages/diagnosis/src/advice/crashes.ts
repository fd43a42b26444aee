// Advice for a container that exited with an error.

import type { RecordedError } from '@muster/crd-schema';
import { lines } from '../text.ts';
import { readLog } from './commands.ts';
import { forCannotStart } from './not-started.ts';
import { type AdviceSubject, containerOf } from './subject.ts';
import { forInitializer, whereResourcesAreSet } from './trainjob.ts';

export function forOutOfMemory(subject: AdviceSubject): string[] {
  return lines(...memoryRemedy(subject), whereResourcesAreSet(subject));
}

function memoryRemedy(subject: AdviceSubject): string[] {
  const { container, spec, job } = subject;
  const { limits, requests } = containerOf(subject)?.resources ?? {};
  const whose = container ? ` of container ${container}` : '';
  const less = `or use less, as with ${job ? 'a smaller batch' : 'a smaller xmxSize'}`;
  if (limits?.['memory']) return [`Raise resources.limits.memory${whose} from ${limits['memory']}, ${less}.`];
  if (spec?.resources?.limits?.['memory']) return [`Raise the pod's own resources.limits.memory, ${less}.`];
  // A LimitRange may have given the pod a limit that its template does not show.
  const source = subject.pod
    ? 'It has no memory limit, so its node'
    : 'Its template sets no memory limit, so probably its node';
  return [
    `${source} ran out. ${requests?.['memory'] ? 'Raise' : 'Set'} resources.requests.memory${whose} to what it needs, ${less}.`,
  ];
}

export function forCrash(subject: AdviceSubject): string[] {
  const { error, incident } = subject;
  // The runtime could not start the process, so there is no log.
  if (/OCI runtime (?:create|start) failed/.test(incident?.first?.message ?? error?.text ?? ''))
    return forCannotStart({ ...subject, detail: incident?.first?.message ?? error?.text });
  const log = readLog(subject);
  const couldKeepMessage =
    !error &&
    !incident?.first?.message &&
    containerOf(subject)?.terminationMessagePolicy !== 'FallbackToLogsOnError';
  return lines(
    // An initializer's program is usually not the user's, and fails for what it was told to download.
    forInitializer(subject) ?? (error && remedyFor(error)),
    ...log,
    faultHandlerAdvice(subject),
    log.length === 0 &&
      couldKeepMessage &&
      'The pod and its log are gone. With terminationMessagePolicy: FallbackToLogsOnError, the last lines are kept.',
  );
}

function faultHandlerAdvice(subject: AdviceSubject): string | false {
  const { kind, file, text = '' } = subject.error ?? {};
  const isSet = containerOf(subject)?.env?.some(({ name }) => name === 'PYTHONFAULTHANDLER');
  const isCrashWithNoPlace =
    kind === 'Signal' && file === undefined && /SIG(?:SEGV|BUS|ILL|FPE|ABRT)/.test(text);
  return (
    isCrashWithNoPlace &&
    !isSet &&
    'If it is a Python program, PYTHONFAULTHANDLER=1 makes it print the line at which it crashed.'
  );
}

export function remedyFor({ kind, file, line }: RecordedError): string | undefined {
  switch (kind) {
    case 'Exception':
      return `Fix the error${file ? ` at ${file}${line === undefined ? '' : `:${line}`}` : ''}.`;
    case 'OutOfGpuMemory':
      return 'Use less GPU memory, as with a smaller batch, or use a GPU that has more.';
    case 'PeerFailure':
      return 'Look for a rank that ended or hung before this one. If there is none, check the network between the pods.';
    default:
      return undefined;
  }
}
