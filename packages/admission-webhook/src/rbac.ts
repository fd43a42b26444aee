import { ClusterTrainingRuntime, TRAINER_GROUP, TrainingRuntime } from '@muster/crd-schema';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import {
  API_GROUPS,
  type ApiGroup,
  defaultsFor,
  SHUFFLE_CONFIGURATION,
  SHUFFLE_GROUP,
  TRAINER_CONFIGURATION,
  TRAINER_MUTATING_CONFIGURATION,
  TRAINING_CONFIGURATION,
  TRAINING_GROUP,
} from './groups.ts';

export interface RulesOptions {
  /** Both by default. */
  readonly groups?: readonly ApiGroup[];
  /** Whether `trainer.kubeflow.org` is served too. False by default. */
  readonly trainJobs?: boolean;
  /** The Secret's name if it is not the default one, or false for certificates from files. */
  readonly secret?: string | false;
  /** True by default. */
  readonly register?: boolean;
  /** The ClusterRoles that `--owner` names. */
  readonly owners?: readonly string[];
}

export interface WebhookRules {
  /** On cluster-scoped resources, so they need a ClusterRoleBinding. */
  readonly cluster: PolicyRule[];
  /** In every namespace that is served. */
  readonly served: PolicyRule[];
  /** In the webhook's own namespace only. */
  readonly own: PolicyRule[];
}

const ADMISSION = 'admissionregistration.k8s.io';

const rule = (group: string, resource: string, verbs: string[]): PolicyRule => ({
  apiGroups: [group],
  resources: [resource],
  verbs,
});

/** Permission to create and update the named objects. `create` has its own rule, since RBAC cannot limit it by name. */
const manageRules = (
  group: string,
  resource: string,
  resourceNames: string[],
  more: string[] = [],
): PolicyRule[] =>
  resourceNames.length === 0
    ? []
    : [
        rule(group, resource, ['create']),
        { ...rule(group, resource, ['get', 'update', ...more]), resourceNames },
      ];

/** The least RBAC permissions with which the webhook runs under these options. */
export function webhookRules(options: RulesOptions = {}): WebhookRules {
  const { groups = API_GROUPS, secret = defaultsFor(groups).secret, register = true, owners = [] } = options;
  // With the OwnerReferencesPermissionEnforcement plugin, changing an object's owners needs permission to delete it.
  const verbsToSetOwner = owners.length > 0 ? ['delete'] : [];
  const forShuffle = <T>(...items: T[]): T[] => (groups.includes(SHUFFLE_GROUP) ? items : []);
  const forTrainJobs = <T>(...items: T[]): T[] => (options.trainJobs ? items : []);
  const mutating = [...forShuffle(SHUFFLE_CONFIGURATION), ...forTrainJobs(TRAINER_MUTATING_CONFIGURATION)];
  const validating = [
    ...(groups.includes(TRAINING_GROUP) ? [TRAINING_CONFIGURATION] : []),
    ...forShuffle(SHUFFLE_CONFIGURATION),
    ...forTrainJobs(TRAINER_CONFIGURATION),
  ];
  return {
    cluster: [
      ...manageRules(
        ADMISSION,
        'validatingwebhookconfigurations',
        register ? validating : [],
        verbsToSetOwner,
      ),
      ...manageRules(ADMISSION, 'mutatingwebhookconfigurations', register ? mutating : [], verbsToSetOwner),
      ...owners.map((name) => ({
        ...rule('rbac.authorization.k8s.io', 'clusterroles', ['get']),
        resourceNames: [name],
      })),
      ...forShuffle(rule('', 'nodes', ['get']), rule('node.k8s.io', 'runtimeclasses', ['get'])),
      ...forTrainJobs(
        rule(TRAINER_GROUP, ClusterTrainingRuntime.plural, ['get']),
        rule('scheduling.k8s.io', 'priorityclasses', ['get']),
      ),
    ],
    served: [
      ...forShuffle(
        rule('', 'pods', ['get', 'patch']),
        rule(SHUFFLE_GROUP, 'remoteshuffleservices', ['get', 'list', 'watch']),
      ),
      ...forTrainJobs(rule(TRAINER_GROUP, TrainingRuntime.plural, ['get']), rule('', 'configmaps', ['get'])),
    ],
    own: manageRules('', 'secrets', secret === false ? [] : [secret]),
  };
}
