import { waitIn } from '@muster/controller-runtime';
import { shuffleServiceOf } from '@muster/crd-schema';
import { TEMPLATE_PROBLEMS } from '../advice/advice.ts';
import type { ShuffleEvidence } from '../evidence.ts';
import { type Finding, firstFinding } from '../finding.ts';
import { hasExpired, noOperator, OPERATOR_GRACE_MS } from '../operator.ts';
import { explainProblems, findPodProblems } from '../pods/find-problems.ts';
import { ago, lines, quoted } from '../text.ts';
import { draining } from './draining.ts';
import { shuffleProgressOf } from './progress.ts';
import { afterEditingSpec, syncAdviceFor } from './sync-advice.ts';
import { namedWait, statusRefused } from './waits.ts';

type Facts = ShuffleEvidence & { readonly now: number };

/** The reasons of `Ready=False` that clear by themselves. Any other needs someone to act. */
const TRANSIENT_REASONS = [
  'Pending',
  'Upgrading',
  'Terminating',
  'Draining',
  'CoordinatorsNotReady',
  'ServersNotReady',
];

const readiness = ({ service }: Facts) => service.status?.conditions?.find(({ type }) => type === 'Ready');

/** Whether the operator has something to do. If it has not, its absence would not show. */
export function awaitsOperator({ metadata, status }: ShuffleEvidence['service']): boolean {
  if (!status?.phase || status.reason || metadata.deletionTimestamp) return true;
  return (status.observedGeneration ?? Infinity) < (metadata.generation ?? 0);
}

function notReconciled({ service, leases, now }: Facts): Finding | undefined {
  const { metadata, status } = service;
  const absent = (symptom: string) => noOperator('shuffle operator', symptom, leases, now);
  if (!status?.phase) {
    const isLate = now - Date.parse(metadata.creationTimestamp ?? '') > OPERATOR_GRACE_MS;
    return isLate
      ? absent(`It was created ${ago(metadata.creationTimestamp, now)} and has no status.`)
      : undefined;
  }
  return awaitsOperator(service) && hasExpired(leases, now, metadata)
    ? absent('It has changes that are still to be carried out.')
    : undefined;
}

function reportedProblem(facts: Facts): Finding | undefined {
  const { metadata, status } = facts.service;
  const ready = readiness(facts);
  const isProblem = ready?.status === 'False' && !TRANSIENT_REASONS.includes(ready.reason);
  const wait = waitIn(status?.reason);
  if (!isProblem && !wait && status?.phase !== 'Failed') return undefined;
  return {
    cause: ready?.reason === 'InvalidSpec' ? 'InvalidSpec' : 'ServiceProblem',
    summary: quoted(wait ?? status?.reason ?? ready?.message) || 'It has failed.',
    evidence: lines(ready && `Ready is ${ready.status}, with the reason ${ready.reason}.`),
    next: [
      `Fix that, and the operator continues. For its events: kubectl describe rss -n ${metadata.namespace} ${metadata.name}`,
    ],
  };
}

function podProblem(facts: Facts): Finding | undefined {
  const problems = findPodProblems(facts, facts.now);
  const finding = explainProblems(problems);
  if (!finding) return undefined;
  const isServer = problems[0] !== undefined && shuffleServiceOf(problems[0].pod) !== undefined;
  // Coordinators follow the spec by themselves. If a change is already pending, its own advice says how to deliver it.
  const needsSync =
    isServer && TEMPLATE_PROBLEMS.includes(finding.cause) && !shuffleProgressOf(facts.service).pendingChange;
  return needsSync ? { ...finding, next: [...finding.next, ...afterEditingSpec(facts.service)] } : finding;
}

function readinessFinding(facts: Facts): Finding {
  const { phase, reason, servers, coordinators } = facts.service.status ?? {};
  const evidence = lines(
    coordinators && `Coordinators ready: ${coordinators.ready} of ${coordinators.wanted}.`,
    servers && `Servers ready: ${servers.ready} of ${servers.wanted}.`,
  );
  // Uniffle's own CRD prunes conditions, so readiness has to follow from the phase and the reason too.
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

export function explainShuffleService(evidence: ShuffleEvidence, now: number): Finding {
  const facts = { ...evidence, now };
  const finding =
    firstFinding([statusRefused, notReconciled, namedWait, reportedProblem, podProblem, draining], facts) ??
    readinessFinding(facts);
  const { upgrade, pendingChange } = shuffleProgressOf(evidence.service);
  const sync = pendingChange && syncAdviceFor(evidence.service, pendingChange);
  return {
    ...finding,
    ...(sync &&
      finding.cause === 'Healthy' && {
        summary: 'It is healthy, but a change has not reached its shuffle servers.',
      }),
    evidence: lines(
      ...finding.evidence,
      upgrade && `${quoted(upgrade.type)}: ${upgrade.done} of ${upgrade.total} shuffle servers done.`,
      sync?.summary,
    ),
    next: [...new Set(lines(...finding.next, sync?.advice, sync?.command))],
  };
}
