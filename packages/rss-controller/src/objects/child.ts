import {
  type Action,
  adopt,
  type CreateAction,
  type DeleteAction,
  namesTaken,
  normal,
  type Observed,
  type PatchAction,
  type Source,
  targetOf,
  type Tracked,
  warning,
} from '@muster/controller-runtime';
import {
  controllerOf,
  controllerReference,
  isControlledBy,
  isTerminating,
  type Labels,
  matches,
  sameLabels,
} from '@muster/labels';
import type { LabelSelector } from '@muster/kubernetes-api/meta/v1';
import { MANAGED } from './names.ts';
import type { Shuffle, Upkeep } from './shuffle.ts';
import { serviceAccounts } from './sources.ts';

/** What stands under one of our names. */
export interface Claim<T> extends Upkeep {
  readonly isAbsent: boolean;
  /** Set if it is ours to change. */
  readonly owned?: T;
}

/** Adopts an orphan that `fits`, and labels a child that the watch does not see. Anyone else's is left alone. */
export function claimChild<T extends Tracked>(
  shuffle: Shuffle,
  observed: Observed,
  source: Source<T>,
  name: string,
  fits: (orphan: T) => boolean = () => true,
): Claim<T> {
  const live = observed.find(source, name);
  if (!live) return { isAbsent: true };
  if (!isTerminating(live) && isControlledBy(live, shuffle)) {
    const actions = matches(live.metadata.labels, MANAGED)
      ? []
      : [patchChild(source, live, { metadata: { labels: MANAGED } })];
    return { isAbsent: false, owned: live, actions };
  }
  if (!isTerminating(live) && !controllerOf(live) && fits(live)) {
    return { isAbsent: false, actions: [{ ...adopt(source.resource, live, shuffle), source }] };
  }
  const { standing = [], blocked } = namesTaken(source.resource, [live], shuffle);
  const warnings = standing.filter(({ type }) => type === 'Warning');
  return { isAbsent: false, blocked, problems: warnings.map(({ reason, message }) => ({ reason, message })) };
}

export function ownedChild<T extends Tracked>(
  shuffle: Shuffle,
  observed: Observed,
  source: Source<T>,
  name: string,
): T | undefined {
  const live = observed.find(source, name);
  return live && isControlledBy(live, shuffle) ? live : undefined;
}

/** The children of a source that are not among `wanted` and not already going. */
export function surplusOf<T extends Tracked>(
  shuffle: Shuffle,
  observed: Observed,
  source: Source<T>,
  wanted: readonly string[],
): T[] {
  return observed
    .children(source)
    .filter(
      (child) =>
        isControlledBy(child, shuffle) && !isTerminating(child) && !wanted.includes(child.metadata.name),
    );
}

/** A workload's selector cannot change, so one with another selector can never become ours. */
export function selectsBy(labels: Labels, selector: LabelSelector | undefined): boolean {
  return sameLabels(selector?.matchLabels, labels) && !selector?.matchExpressions?.length;
}

export function createChild(
  shuffle: Shuffle,
  source: Source<Tracked>,
  name: string,
  labels: Labels,
  content: object = {},
): CreateAction {
  const { resource } = source;
  const { apiVersion, kind } = resource;
  const metadata = {
    namespace: shuffle.namespace,
    name,
    labels: { ...labels, ...MANAGED },
    ownerReferences: [controllerReference(shuffle)],
  };
  return {
    verb: 'create',
    resource,
    source,
    object: { apiVersion, kind, metadata, ...content },
    onSuccess: [normal(`SuccessfulCreate${kind}`, `Created ${kind} ${name}`)],
    onFailure: [warning(`FailedCreate${kind}`, `Could not create ${kind} ${name}`)],
  };
}

/** `body` is a strategic-merge patch. */
export function patchChild(source: Source<Tracked>, child: Tracked, body: PatchAction['body']): PatchAction {
  const { resource } = source;
  const onFailure = [
    warning(`FailedUpdate${resource.kind}`, `Could not update ${resource.kind} ${child.metadata.name}`),
  ];
  return { verb: 'patch', resource, source, target: targetOf(child), type: 'strategic', body, onFailure };
}

export function deleteChild(source: Source<Tracked>, child: Tracked): DeleteAction {
  const { resource } = source;
  const what = `${resource.kind} ${child.metadata.name}`;
  return {
    verb: 'delete',
    resource,
    source,
    target: targetOf(child),
    onSuccess: [normal(`SuccessfulDelete${resource.kind}`, `Deleted ${what}`)],
    onFailure: [warning(`FailedDelete${resource.kind}`, `Could not delete ${what}`)],
  };
}

/** The claim's own work, followed by `actions`. */
export function after(
  { actions: first = [], problems, blocked }: Upkeep,
  ...actions: readonly (Action | false | undefined)[]
): Upkeep {
  return {
    problems,
    blocked,
    actions: [...first, ...actions.filter((action) => typeof action === 'object')],
  };
}

export function keepServiceAccount(shuffle: Shuffle, observed: Observed, name: string): Upkeep {
  const claim = claimChild(shuffle, observed, serviceAccounts, name);
  return after(claim, claim.isAbsent && createChild(shuffle, serviceAccounts, name, {}));
}
