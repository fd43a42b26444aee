// Advice for a pod that cannot be scheduled or started.

import { lines } from '../text.ts';
import { describePod, restartAfterEdit } from './commands.ts';
import { type AdviceSubject, nodeOf } from './subject.ts';
import { whereResourcesAreSet } from './trainjob.ts';

/** The scheduler's words, and what to do about them. */
const OTHER_OBSTACLES: readonly (readonly [RegExp, string])[] = [
  [/untolerated taint/, 'If the pods are meant for the tainted nodes, add a toleration for that taint.'],
  [/were unschedulable/, 'Some nodes are cordoned. Ask an administrator when they return.'],
  [/pod (anti-)?affinity|topology spread/, 'Loosen the rule that places these pods relative to others.'],
  [/volume node affinity/, 'Use a volume that the nodes with room can reach.'],
  [/free ports/, 'Use a host port that is free, or do without one.'],
];

export function forUnschedulable(subject: AdviceSubject): string[] {
  const { detail = '', spec, job } = subject;
  const short = new Set([...detail.matchAll(/Insufficient ([\w./-]*\w)/g)].map(([, name]) => name));
  const constraints = lines(
    Object.keys(spec?.nodeSelector ?? {}).length > 0 && 'nodeSelector',
    spec?.affinity?.nodeAffinity && 'node affinity',
  );
  const fewer = (job?.replicas ?? 0) > 1 ? ' or for fewer replicas' : '';
  const wait = job?.hasFailed ? '' : ', or wait for nodes to come free';
  return lines(
    short.size > 0 && `Ask for less ${[...short].join(' and ')} in each pod${fewer}${wait}.`,
    short.size > 0 && whereResourcesAreSet(subject),
    /node affinity\/selector/.test(detail) &&
      constraints.length > 0 &&
      `Loosen the ${constraints.join(' or the ')}, which some nodes do not match.`,
    ...OTHER_OBSTACLES.map(([pattern, remedy]) => pattern.test(detail) && remedy),
    ...describePod(subject),
  );
}

export function forGang(subject: AdviceSubject): string[] {
  const { job } = subject;
  const { minAvailable = 0 } = job?.runPolicy.schedulingPolicy ?? {};
  const options = lines(
    "the pods' requests",
    (job?.replicas ?? 0) > 1 && 'the replicas',
    minAvailable > 1 && !job?.trainJob && 'schedulingPolicy.minAvailable',
  );
  const lead = job?.hasFailed ? 'Lower' : 'Wait for room for the whole gang, or lower';
  return lines(`${lead} ${options.join(' or ')}.`, whereResourcesAreSet(subject));
}

export function forImagePull(subject: AdviceSubject): string[] {
  return [...pullRemedies(subject), ...restartAfterEdit(subject)];
}

function pullRemedies({ reason, detail = '', spec }: AdviceSubject): string[] {
  if (reason === 'InvalidImageName') return ['Correct the name of the image, which is not well formed.'];
  if (reason === 'ErrImageNeverPull')
    return ['Load the image onto the nodes, or change its imagePullPolicy from Never.'];
  if (/toomanyrequests|429 Too Many/i.test(detail))
    return ['The registry limits the rate of pulls. Use a mirror, or an account with a higher limit.'];
  if (/no such host|dial tcp|i\/o timeout|x509:/.test(detail))
    return ["Check the registry's host name in the image, and that the nodes can reach and trust it."];
  const isDenied = /denied|unauthorized|authoriz|forbidden|credentials/i.test(detail);
  const isAbsent = !isDenied && /not found|manifest unknown/i.test(detail);
  const secrets = spec?.imagePullSecrets?.map(({ name }) => name).join(' or ');
  return lines(
    'Check the name and tag of the image.',
    !isAbsent &&
      (secrets
        ? `Check that the Secret ${secrets} exists, and holds valid credentials for that registry.`
        : 'If its registry is private, add imagePullSecrets.'),
  );
}

export function forVolume(subject: AdviceSubject): string[] {
  const { detail = '', spec } = subject;
  if (/persistentvolumeclaim "[^"]+" not found/i.test(detail))
    return forMissing('PersistentVolumeClaim', subject);
  if (/unbound .*PersistentVolumeClaims/.test(detail)) return forUnboundClaim(subject);
  const name = /for volume "([^"]+)"/.exec(detail)?.[1];
  // For a claim the kubelet names the PersistentVolume, which is not among the pod's volumes.
  const isOwn = spec?.volumes?.some((each) => each.name === name && !each.persistentVolumeClaim);
  const hasClaim = spec?.volumes?.some((each) => each.persistentVolumeClaim ?? each.ephemeral);
  const remedy = name?.startsWith('kube-api-access-')
    ? `Kubernetes adds that volume itself, so have an administrator check the kubelet of ${nodeOf(subject)}.`
    : `Check that ${hasClaim && !isOwn ? "the claim's" : 'that'} volume can be mounted on ${nodeOf(subject)}.`;
  return [remedy, ...describePod(subject)];
}

function forUnboundClaim({ namespace, spec, job }: AdviceSubject): string[] {
  const look = `See why the claim is not bound: kubectl describe pvc -n ${namespace}`;
  if (!job?.trainJob) return [look];
  // The user has not named these claims, and so would not know which to look at.
  const claims = spec?.volumes?.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []) ?? [];
  return [
    [look, ...claims].join(' '),
    `If the claim is from the volumeClaimPolicies of ${job.trainJob.runtime}, check that its storage class exists and offers its access modes.`,
  ];
}

export function forMissing(kind: string, { namespace, detail = '' }: AdviceSubject): string[] {
  return [
    /couldn't find key/.test(detail)
      ? `Add that key to the ${kind}, or correct the key in the template.`
      : `Create the ${kind} in namespace ${namespace}, or correct its name in the template.`,
  ];
}

export function forCannotStart(subject: AdviceSubject): string[] {
  const { reason, detail = '' } = subject;
  if (reason === 'FailedCreatePodSandBox')
    return [
      `Have an administrator check the container runtime and the network plugin of ${nodeOf(subject)}.`,
      ...describePod(subject),
    ];
  const suspects = lines(
    /command|exec/.test(detail) && 'command',
    /runAs|root\b/.test(detail) && 'security context',
    /mount/i.test(detail) && 'mounts',
  );
  return [
    `Check the container's ${suspects.join(' and ') || 'command, security context and mounts'}.`,
    ...describePod(subject),
  ];
}

export function forRejection(subject: AdviceSubject): string[] {
  return [
    subject.template?.nodeName
      ? 'The template sets nodeName. Use a node selector instead, so that the scheduler checks that the pod fits.'
      : `Have an administrator check the kubelet and the device plugins of ${nodeOf(subject)}.`,
  ];
}
