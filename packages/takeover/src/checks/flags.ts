import { UsageError } from '@muster/controller-runtime';
import { trainingFlags } from '@muster/training-job-controller';
import { type Deployment, mainContainer, nameOf } from '../installation/deployment.ts';
import { trainingInvocation } from '../installation/old.ts';
import { type Finding, risk, warning } from '../report.ts';

/** The flags that affect the pods of a job. */
const POD_FLAGS = [
  'pytorch-init-container-image',
  'pytorch-init-container-max-tries',
  'mpi-kubectl-delivery-image',
] as const;
const TEMPLATE_FILE = 'pytorch-init-container-template-file';

const shown = (value: unknown): string => (value === undefined || value === '' ? 'none' : String(value));

/** The settings in which Muster's training operators differ from a Go one. Neither runs the kinds in `unserved`. */
export function compareFlags(
  old: Deployment,
  musters: readonly Deployment[],
  unserved: readonly string[] = [],
): Finding[] {
  const theirs = trainingInvocation(old);
  if (theirs instanceof UsageError)
    return [risk(nameOf(old), `its flags cannot be compared with Muster's: ${theirs.message}`)];

  const ours = musters.flatMap((deployment) => {
    const invocation = trainingInvocation(deployment);
    return invocation instanceof UsageError ? [] : [{ deployment, ...invocation }];
  });
  const each = ours.flatMap(({ deployment, flags, env }) => {
    const differs = (what: string, before: unknown, after: unknown, as = warning): Finding[] =>
      shown(before) === shown(after)
        ? []
        : [as(nameOf(deployment), `${what} is ${shown(after)}, but ${shown(before)} in ${nameOf(old)}`)];
    const gang = 'gang-scheduler-name';
    return [
      // This one is a risk, because a replacement pod would go to a different scheduler than the rest of its gang.
      ...differs(`--${gang}`, theirs.flags[gang], flags[gang], risk),
      ...POD_FLAGS.flatMap((name) => differs(`--${name}`, theirs.flags[name], flags[name])),
      ...differs(
        `--${TEMPLATE_FILE}`,
        mounted(old, theirs.flags[TEMPLATE_FILE]),
        mounted(deployment, flags[TEMPLATE_FILE]),
      ),
      ...differs('CUSTOM_CLUSTER_DOMAIN', theirs.env.CUSTOM_CLUSTER_DOMAIN, env.CUSTOM_CLUSTER_DOMAIN),
      ...differs(
        '--namespace',
        theirs.flags.namespace ?? theirs.env.KUBEFLOW_NAMESPACE,
        flags.namespace ?? env.KUBEFLOW_NAMESPACE,
      ),
    ];
  });

  const all = trainingFlags['enable-scheme'].choices ?? [];
  const before = theirs.flags['enable-scheme'] ?? all;
  const after = ours.flatMap(({ flags }) => flags['enable-scheme'] ?? all);
  const missingFrom = (kinds: readonly string[]) => (kind: string) =>
    !kinds.includes(kind) && !unserved.includes(kind);
  const [dropped, added] = [before.filter(missingFrom(after)), after.filter(missingFrom(before))];
  return [
    ...each,
    ...(dropped.length > 0
      ? [warning(nameOf(old), `Muster's --enable-scheme lacks ${dropped.join(', ')}`)]
      : []),
    ...(added.length > 0
      ? [warning(nameOf(old), `its --enable-scheme lacks ${added.join(', ')}, which Muster will run`)]
      : []),
  ];
}

/** The template file in effect. The default path counts only if a volume is mounted there. */
function mounted(deployment: Deployment, file: string): string | undefined {
  const mounts = mainContainer(deployment, 'training-operator')?.volumeMounts ?? [];
  const isMounted = mounts.some(({ mountPath }) => `${file}/`.startsWith(mountPath.replace(/\/?$/, '/')));
  return isMounted || file !== trainingFlags[TEMPLATE_FILE].default ? file : undefined;
}
