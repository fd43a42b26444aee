import { type DrainStatus, ServerAnnotation, ShuffleAnnotation } from '@muster/crd-schema';
import type { ShuffleEvidence } from '../evidence.ts';
import { type Finding, firstFinding } from '../finding.ts';
import { hasLapsed, noOperator, PATIENCE_MS } from '../operator.ts';
import { explain, survey } from '../pods/survey.ts';
import { ago, lines, quoted, sentence } from '../words.ts';

type Facts = ShuffleEvidence & { readonly now: number };

const DRAINS_SHOWN = 5;
/** No drain's own steps take this long. */
const SLOW_DRAIN_MS = 10 * 60_000;
/** Reasons for not being ready that are a state, and not a problem for someone to put right. */
const STATES = ['Pending', 'Upgrading', 'Terminating', 'Draining', 'CoordinatorsNotReady', 'ServersNotReady'];

const readiness = ({ service }: Facts) => service.status?.conditions?.find(({ type }) => type === 'Ready');

function unattended({ service: { metadata, status }, leases, now }: Facts): Finding | undefined {
  const absent = (symptom: string) => noOperator('shuffle operator', symptom, leases, now);
  const isLapsed = hasLapsed(leases, now);
  if (!status?.phase) {
    const isLate = now - Date.parse(metadata.creationTimestamp ?? '') > PATIENCE_MS;
    return isLate || isLapsed
      ? absent(`It was created ${ago(metadata.creationTimestamp, now)} and has no status.`)
      : undefined;
  }
  const hasWork =
    metadata.deletionTimestamp ||
    status.reason ||
    (status.observedGeneration ?? Infinity) < (metadata.generation ?? 0);
  return isLapsed && hasWork ? absent('It has changes that are still to be carried out.') : undefined;
}

function problem(facts: Facts): Finding | undefined {
  const { metadata, status } = facts.service;
  const ready = readiness(facts);
  const isProblem = ready?.status === 'False' && !STATES.includes(ready.reason);
  if (!isProblem && status?.phase !== 'Failed') return undefined;
  return {
    cause: ready?.reason === 'InvalidSpec' ? 'InvalidSpec' : 'ServiceProblem',
    summary: quoted(status?.reason ?? ready?.message) || 'It has failed.',
    evidence: lines(ready && `Ready is ${ready.status}, with the reason ${ready.reason}.`),
    next: [
      `Put that right, and the operator goes on. For its events: kubectl describe rss -n ${metadata.namespace} ${metadata.name}`,
    ],
  };
}

const podTrouble = (facts: Facts) => explain(survey(facts, facts.now));

function draining({ service: { metadata, status }, now }: Facts): Finding | undefined {
  const drains = status?.drains ?? [];
  const isBlocked = ({ step, since, applications, waitingFor }: DrainStatus) =>
    step !== 'Queued' &&
    (!!applications ||
      waitingFor.includes(ServerAnnotation.forceDelete) ||
      now - Date.parse(since) > SLOW_DRAIN_MS);
  const blocked = drains.find(isBlocked);
  const drain = blocked ?? drains[0];
  if (!drain) return undefined;
  return {
    cause: blocked ? 'DrainBlocked' : 'Draining',
    summary: sentence(`The drain of ${drain.pod} waits for ${quoted(drain.waitingFor)}`),
    evidence: lines(
      ...drains
        .slice(0, DRAINS_SHOWN)
        .map(({ pod, cause, step, since }) => `${pod}: ${step}, for ${cause}, begun ${ago(since, now)}`),
      drains.length > DRAINS_SHOWN && `${drains.length - DRAINS_SHOWN} more to drain`,
    ),
    next: blocked
      ? [
          `Let its applications finish, or bound the wait with ${ShuffleAnnotation.drainDeadline} on the service.`,
          `To let it go now and lose its data: kubectl annotate pod -n ${metadata.namespace} ${drain.pod} ${ServerAnnotation.forceDelete}=true`,
        ]
      : [],
  };
}

function standing(facts: Facts): Finding {
  const { phase, reason, servers, coordinators } = facts.service.status ?? {};
  const evidence = lines(
    coordinators && `Coordinators ready: ${coordinators.ready} of ${coordinators.wanted}.`,
    servers && `Servers ready: ${servers.ready} of ${servers.wanted}.`,
  );
  // Uniffle's own CRD keeps only the phase and the reason.
  const isReady = phase === 'Running' && !reason && readiness(facts)?.status !== 'False';
  if (isReady) return { cause: 'Healthy', summary: 'It is healthy.', evidence, next: [] };
  const { name, namespace, deletionTimestamp } = facts.service.metadata;
  return {
    cause: deletionTimestamp ? 'Deleting' : 'ServiceNotReady',
    summary: lines(`It is ${phase ?? 'Pending'}, and not ready.`, quoted(reason)).join(' '),
    evidence,
    next: [`See its servers: kubectl muster status -n ${namespace} rss/${name}`],
  };
}

export function explainService(evidence: ShuffleEvidence, now: number): Finding {
  const facts = { ...evidence, now };
  return firstFinding([unattended, problem, podTrouble, draining], facts) ?? standing(facts);
}
