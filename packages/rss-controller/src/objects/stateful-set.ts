import type { Action, Observed, Work } from '@muster/controller-runtime';
import { meaningOf } from '@muster/crd-schema';
import { isTerminating } from '@muster/labels';
import type { StatefulSetUpdateStrategy } from '@muster/kubernetes-api/apps/v1';
import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import {
  after,
  claimChild,
  createChild,
  deleteChild,
  keepServiceAccount,
  ownedChild,
  patchChild,
  selectsBy,
  surplusOf,
} from './child.ts';
import { headlessName, MANAGED, serverSelector, serverSetName } from './names.ts';
import { hasAutoscaler, type ServerSet } from './server-set.ts';
import { gather, type Problem, type Shuffle } from './shuffle.ts';
import { autoscalers, type CachedStatefulSet, statefulSets } from './sources.ts';
import { digest, templateChange } from './template-change.ts';

export interface StatefulSetOptions {
  readonly wanted: ServerSet;
  /** While true, a deleted pod comes back with the newest template. Otherwise it keeps its revision. */
  readonly onDelete: boolean;
}

export interface StatefulSetWork extends Work {
  /** Whether the template and the replicas are as wanted, whatever the strategy. */
  readonly isInLine: boolean;
  readonly problems: Problem[];
}

/** Keeps the servers' ServiceAccount and StatefulSet. None of its writes restarts a server. */
export function keepStatefulSet(
  shuffle: Shuffle,
  observed: Observed,
  options: StatefulSetOptions,
): StatefulSetWork {
  const name = serverSetName(shuffle);
  const account = keepServiceAccount(shuffle, observed, name);
  const claim = claimChild(shuffle, observed, statefulSets, name, ({ selector }) =>
    selectsBy(serverSelector(shuffle), selector),
  );
  if (!claim.owned)
    return { ...gather(account, after(claim, claim.isAbsent && create(shuffle, options))), isInLine: false };

  const problems = fixedFieldProblems(claim.owned, options.wanted);
  const { action, isInLine } = update(shuffle, claim.owned, options);
  return { ...gather(account, after(claim, action), { problems }), isInLine };
}

/** For teardown. An autoscaler would undo it. */
export function scaleToZero(shuffle: Shuffle, observed: Observed): Work {
  const live = ownedChild(shuffle, observed, statefulSets, serverSetName(shuffle));
  const mustShrink = live !== undefined && live.replicas > 0 && !isTerminating(live);
  return {
    actions: [
      ...surplusOf(shuffle, observed, autoscalers, []).map((autoscaler) =>
        deleteChild(autoscalers, autoscaler),
      ),
      ...(mustShrink
        ? [patchChild(statefulSets, live, { metadata: { labels: MANAGED }, spec: { replicas: 0 } })]
        : []),
    ],
  };
}

/** With the partition above every ordinal, Kubernetes replaces no pod by itself. */
function strategyOf(onDelete: boolean, replicas: number): StatefulSetUpdateStrategy {
  return onDelete ? { type: 'OnDelete' } : { type: 'RollingUpdate', rollingUpdate: { partition: replicas } };
}

function create(shuffle: Shuffle, { wanted, onDelete }: StatefulSetOptions): Action {
  const { replicas, template, volumeClaimTemplates, podManagementPolicy } = wanted;
  const name = serverSetName(shuffle);
  const spec = {
    serviceName: headlessName(name),
    selector: { matchLabels: serverSelector(shuffle) },
    replicas,
    updateStrategy: strategyOf(onDelete, replicas),
    podManagementPolicy,
    template,
    ...(volumeClaimTemplates.length > 0 && { volumeClaimTemplates }),
  };
  return createChild(shuffle, statefulSets, name, serverSelector(shuffle), { spec });
}

function update(
  shuffle: Shuffle,
  live: CachedStatefulSet,
  { wanted, onDelete }: StatefulSetOptions,
): { action?: Action; isInLine: boolean } {
  const replicas = hasAutoscaler(shuffle) || wanted.isAutoscaled ? live.replicas : wanted.replicas;
  // A server deleted for such a template could never be created again.
  const isUsable = !mountsMissingClaim(wanted, live);
  const change = templateChange(live, isUsable ? wanted.template : live.template);
  const isWritten = change.isInLine && replicas === live.replicas;
  const isInLine = isWritten && isUsable;

  if (isWritten && live.isOnDelete === onDelete && (onDelete || live.partition === replicas)) {
    return {
      isInLine,
      action:
        change.correction && patchChild(statefulSets, live, { metadata: { annotations: change.correction } }),
    };
  }
  const spec = {
    updateStrategy: { $patch: 'replace', ...strategyOf(onDelete, replicas) },
    ...(replicas !== live.replicas && { replicas }),
    ...(change.template && { template: change.template }),
  };
  return {
    isInLine,
    action: patchChild(statefulSets, live, { metadata: { annotations: change.annotations }, spec }),
  };
}

function mountsMissingClaim({ template, volumeClaimTemplates }: ServerSet, live: CachedStatefulSet): boolean {
  const present = live.volumeClaimTemplates.map(({ metadata }) => metadata.name);
  const mounted = mountedVolumes(template);
  return volumeClaimTemplates.some(
    ({ metadata: { name } }) => !present.includes(name) && mounted.includes(name),
  );
}

function mountedVolumes({ spec }: PodTemplateSpec): string[] {
  const containers = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
  return containers.flatMap(({ volumeMounts, volumeDevices }) =>
    [...(volumeMounts ?? []), ...(volumeDevices ?? [])].map(({ name }) => name),
  );
}

function fixedFieldProblems(live: CachedStatefulSet, wanted: ServerSet): Problem[] {
  const claims = ({ volumeClaimTemplates }: ServerSet) =>
    digest(
      volumeClaimTemplates.map(({ metadata, spec }) => [
        metadata.name,
        meaningOf('PersistentVolumeClaimSpec', spec),
      ]),
    );
  const fields = [
    ...(claims(live) === claims(wanted) ? [] : ['volumeClaimTemplates']),
    ...(live.podManagementPolicy === wanted.podManagementPolicy ? [] : ['podManagementPolicy']),
  ];
  if (fields.length === 0) return [];
  const { name, namespace } = live.metadata;
  const message =
    `StatefulSet ${name} cannot take the change to ${fields.join(' and ')}. To have it made again while its pods ` +
    `keep running: kubectl -n ${namespace} delete statefulset ${name} --cascade=orphan`;
  return [{ reason: 'ImmutableField', message }];
}
