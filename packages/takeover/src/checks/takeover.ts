import { nameOf } from '../installation/deployment.ts';
import type { Operator, Webhook } from '../installation/muster.ts';
import type { Old } from '../installation/old.ts';
import { serves } from '../installation/registration.ts';
import { tends } from '../rehearsal/forecast.ts';
import { blocker, type Finding, risk } from '../report.ts';
import { endingOf, groupOf, type Workload } from '../workloads.ts';
import { compareFlags } from './flags.ts';
import { isTendedBy } from './scope.ts';

export interface Cast {
  readonly old: readonly Old[];
  readonly operators: readonly Operator[];
  readonly webhooks: readonly Webhook[];
  readonly workloads: readonly Workload[];
}

/** What stands against a takeover, apart from what the planners would do. */
export function checkTakeover(cast: Cast): Finding[] {
  const { old, operators, webhooks, workloads } = cast;
  const training = operators.filter(({ program }) => program === 'training-operator');
  const unreplaced = old.filter(
    ({ program }) => !operators.some((each) => groupOf(each.program) === groupOf(program)),
  );
  const unregistered = webhooks.filter(({ settings }) => !settings.register);
  // Uniffle's names are common words, and a cluster has only one of each of its programs.
  const namesakes = old.filter(
    (each) =>
      each.program !== 'training-operator' &&
      old.some((other) => other !== each && other.program === each.program),
  );
  return [
    ...namesakes.map(({ program, deployment }) =>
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
      .flatMap(({ deployment }) =>
        compareFlags(
          deployment,
          training.map((each) => each.deployment),
        ),
      ),
    ...workloads.filter(({ object }) => !endingOf(object)).flatMap((each) => checkWorkload(each, cast)),
  ];
}

function checkWorkload(workload: Workload, { old, operators, webhooks }: Cast): Finding[] {
  const { title, group, object } = workload;
  const { namespace } = object.metadata;
  const isGuarded = webhooks.some(
    (each) =>
      serves(each, 'shuffle') &&
      !each.settings.shuffle?.ignoreLastApps &&
      (each.settings.namespace ?? namespace) === namespace,
  );
  if (group === 'shuffle' && !isGuarded)
    return [blocker(title, "no webhook of Muster's would guard its servers; let one serve its namespace")];

  const willBeTended = operators.some((each) => tends(each, workload));
  if (!willBeTended && old.some((each) => isTendedBy(each, workload)))
    return [
      risk(title, "it would have no operator, as Muster's --namespace or --enable-scheme leaves it out"),
    ];
  const controller = group === 'training' ? 'training-operator' : 'rss-controller';
  if (willBeTended && !old.some(({ program }) => program === controller))
    return [risk(title, `no ${controller} was found; if one runs it, name that with --old`)];
  return [];
}
