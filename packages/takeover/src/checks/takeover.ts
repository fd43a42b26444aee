import { reconciles } from '../dry-run/operator.ts';
import { nameOf } from '../installation/deployment.ts';
import { groupOf } from '../installation/groups.ts';
import type { Operator, Webhook } from '../installation/muster.ts';
import type { OldDeployment } from '../installation/old.ts';
import { serves } from '../installation/registration.ts';
import { blocker, type Finding, risk } from '../report.ts';
import { finalCondition, type Workload } from '../workloads.ts';
import { compareFlags } from './flags.ts';
import { compareMpiFlags } from './mpi-operator.ts';
import { checkRecordVersion } from './record-version.ts';
import { isReconciledBy } from './scope.ts';

/** What a takeover finds in the cluster. */
export interface Inventory {
  readonly old: readonly OldDeployment[];
  readonly operators: readonly Operator[];
  readonly webhooks: readonly Webhook[];
  readonly workloads: readonly Workload[];
  /** The training kinds that the cluster does not serve in `kubeflow.org/v1`. */
  readonly unservedKinds?: readonly string[];
}

/** The findings about a takeover, apart from those that come from the dry run of the planners. */
export function checkTakeover(inventory: Inventory): Finding[] {
  const { old, operators, webhooks, workloads } = inventory;
  const training = operators
    .filter(({ program }) => program === 'training-operator')
    .map(({ deployment }) => deployment);
  const unreplaced = old.filter((each) => !operators.some((operator) => groupOf(operator) === groupOf(each)));
  const unregistered = webhooks.filter(({ settings }) => !settings.register);
  // A cluster has only one of each of Uniffle's programs. Their names are common words, so a second one is probably an
  // unrelated program.
  const duplicates = old.filter(
    (each) =>
      groupOf(each) === 'shuffle' && old.some((other) => other !== each && other.program === each.program),
  );
  return [
    ...duplicates.map(({ program, deployment }) =>
      risk(
        nameOf(deployment),
        `it is one of several taken for ${program}, and all would be stopped; name the real one with --old`,
      ),
    ),
    ...unreplaced.map(({ deployment }) =>
      blocker(
        nameOf(deployment),
        "Muster's webhook would take over its registration, but the release has no operator to replace it",
      ),
    ),
    ...unregistered.map(({ deployment }) =>
      blocker(nameOf(deployment), 'with --register=false it cannot take over the webhook configurations'),
    ),
    ...old
      .filter(({ program }) => program === 'training-operator' && training.length > 0)
      .flatMap(({ deployment }) => compareFlags(deployment, training, inventory.unservedKinds)),
    ...old
      .filter(({ program }) => program === 'mpi-operator')
      .flatMap(({ deployment }) => compareMpiFlags(deployment, training)),
    ...workloads
      .filter(({ object }) => !finalCondition(object))
      .flatMap((each) => [...checkWorkload(each, inventory), ...checkRecordVersion(each)]),
  ];
}

function checkWorkload(workload: Workload, { old, operators, webhooks }: Inventory): Finding[] {
  const { title, group, object } = workload;
  const { namespace } = object.metadata;
  const isGuarded = webhooks.some(
    (each) =>
      serves(each, 'shuffle') &&
      !each.settings.shuffle?.ignoreLastApps &&
      (each.settings.namespace ?? namespace) === namespace,
  );
  if (group === 'shuffle' && !isGuarded)
    return [
      blocker(title, "no webhook of Muster's would guard its shuffle servers; let one serve its namespace"),
    ];

  const willBeReconciled = operators.some((each) => reconciles(each, workload));
  if (!willBeReconciled && old.some((each) => isReconciledBy(each, workload)))
    return [
      risk(title, "it would have no operator, as Muster's --namespace or --enable-scheme leaves it out"),
    ];
  const controller = { training: 'training-operator', shuffle: 'rss-controller', mpi: 'mpi-operator' }[group];
  if (willBeReconciled && !old.some(({ program }) => program === controller))
    return [risk(title, `no ${controller} was found; if one runs it, name that with --old`)];
  return [];
}
