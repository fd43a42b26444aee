// Rules about the waits that the operator names in a job's status. Unlike an event, such a wait is always current.

import type { Finding } from '../finding.ts';
import { lines, quoted, sentence } from '../text.ts';
import { refusedUpdate, RUNTIME_WAITS } from '../waits.ts';
import { type Facts, lastIncident } from './facts.ts';
import { explainIncident } from './incidents.ts';

export const BARRIER_WAIT = /^The next attempt waits, because /;
export const RELEASE_WAIT = /^The pod ([a-z\d.-]+) .*has not started attempt /;

export function writeRefused(facts: Facts): Finding | undefined {
  const message =
    facts.waits.find((wait) => RUNTIME_WAITS.refused.test(wait)) ??
    refusedUpdate(facts.job.metadata, facts.warnings, facts.now);
  if (!message) return undefined;
  return {
    cause: 'WriteRefused',
    summary: sentence(quoted(message)),
    evidence: [],
    next: [
      /annotations: Too long/.test(message)
        ? `Remove a large annotation, so that muster/record fits beside the others: kubectl annotate ${facts.kubectlArgs} KEY-`
        : "Have the admission policy or the RBAC role that it names allow the operator's request. The operator keeps trying.",
    ],
  };
}

export function stuckTerminating({ waits, job }: Facts): Finding | undefined {
  const wait = waits.find((each) => RUNTIME_WAITS.terminating.test(each));
  if (!wait) return undefined;
  const [, kind = '', name] = RUNTIME_WAITS.terminating.exec(wait) ?? [];
  const look = `kubectl describe -n ${job.metadata.namespace} ${kind.toLowerCase()}/${name}`;
  return {
    cause: 'StuckTerminating',
    summary: quoted(wait),
    evidence: [],
    next: [
      wait.includes('finalizers')
        ? `Check the controller that each finalizer belongs to, and remove the finalizer only if that is gone: ${look}`
        : `Check the kubelet on its node: ${look}`,
    ],
  };
}

export function repeating(facts: Facts): Finding | undefined {
  const wait = facts.waits.find((each) => RUNTIME_WAITS.repeating.test(each));
  if (!wait) return undefined;
  const incident = lastIncident(facts);
  const root = incident && !incident.recoveredAt ? explainIncident(incident, facts) : undefined;
  return {
    ...root,
    cause: 'BackingOff',
    summary: lines(quoted(wait), root?.summary).join(' '),
    evidence: root?.evidence ?? [],
    next: root?.next ?? [
      "Find what undoes the operator's writes, for example in the API server's audit log.",
    ],
  };
}

/** For a wait that no other rule explains. */
export function otherWait({ waits: [wait] }: Facts): Finding | undefined {
  if (!wait) return undefined;
  const next = RUNTIME_WAITS.watchBehind.test(wait) ? ["See the operator's log."] : [];
  return { cause: 'Waiting', summary: quoted(wait), evidence: [], next };
}

/** The waits that the finding leaves out, and that nothing but the status would show. */
export function unmentionedWaits({ waits }: Facts, { summary }: Finding): string[] {
  return waits
    .filter((wait) =>
      [...Object.values(RUNTIME_WAITS), BARRIER_WAIT, RELEASE_WAIT].some((pattern) => pattern.test(wait)),
    )
    .map(quoted)
    .filter((wait) => !summary.includes(wait));
}
