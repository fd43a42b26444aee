import { API_GROUPS, webhookRules } from '@muster/admission-webhook';
import { TRAINER_GROUP } from '@muster/crd-schema';
import { shuffleRules } from '@muster/rss-controller';
import { type Framework, frameworks, mpiV2beta1, trainingRules } from '@muster/training-job-controller';
import { trainJobRules } from '@muster/trainjob-controller';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';

/**
 * Where a rule is granted: across the cluster, in the namespaces that are watched (`served`), or in the release's
 * own namespace.
 */
type Scope = 'cluster' | 'served' | 'own';
type RulesByScope = Partial<Record<Scope, PolicyRule[]>>;

/** A resource that is not listed here is needed in the namespaces that are watched. */
const SCOPES: Readonly<Record<string, Scope>> = {
  clustertrainingruntimes: 'cluster',
  customresourcedefinitions: 'cluster',
  namespaces: 'cluster',
  nodes: 'cluster',
  priorityclasses: 'cluster',
  leases: 'own',
};
/**
 * trainjob-operator looks for Trainer's Lease in every namespace, while its other rules for Leases are granted only in
 * its own. A list that selects one name counts as a request for that name.
 */
export const TRAINER_LEASE_RULE: PolicyRule = {
  apiGroups: ['coordination.k8s.io'],
  resources: ['leases'],
  resourceNames: ['trainer.kubeflow.org'],
  verbs: ['list'],
};
const GANG_RESOURCES = ['podgroups', 'priorityclasses'];

/**
 * Splits rules by scope. One rule may name both namespaced and cluster-scoped resources, and a Role cannot grant the
 * latter.
 */
function byScope(rules: readonly PolicyRule[]): RulesByScope {
  const scoped: RulesByScope = {};
  for (const rule of rules) {
    for (const scope of ['cluster', 'served', 'own'] as const) {
      const resources = rule.resources?.filter((resource) => (SCOPES[resource] ?? 'served') === scope) ?? [];
      if (resources.length > 0) (scoped[scope] ??= []).push({ ...rule, resources });
    }
  }
  return scoped;
}

/** The RBAC rules that the code declares, in the groups from which the templates build each role. */
export function chartRbac(): object {
  const shared = trainingRules([]);
  const isShared = (rule: PolicyRule) => shared.some((each) => JSON.stringify(each) === JSON.stringify(rule));
  const isForGangs = ({ resources = [], resourceNames = [] }: PolicyRule) =>
    resources.every((each) => GANG_RESOURCES.includes(each)) ||
    resourceNames.some((name) => name.startsWith('podgroups.'));
  const isForDefaults = ({ resources = [] }: PolicyRule) => resources.includes('namespaces');
  const editsSharedRuntimes = ({ resources = [], verbs }: PolicyRule) =>
    resources.includes('clustertrainingruntimes') && verbs.includes('patch');
  const rulesOf = (framework: Framework) =>
    byScope(trainingRules([framework]).filter((rule) => !isShared(rule)));
  const kinds = frameworks.map((framework) => [framework.kind.kind, rulesOf(framework)]);
  // The templates fill in the words that start with $.
  const groups = API_GROUPS.map((group) => {
    const { cluster, served } = webhookRules({ groups: [group], owners: ['$OWNER'] });
    return [group, { cluster, served }];
  });
  const { cluster, served } = webhookRules({ groups: [], trainJobs: true, owners: ['$OWNER'] });
  return {
    training: {
      always: byScope(shared.filter((rule) => !isForGangs(rule) && !isForDefaults(rule))),
      namespaceDefaults: byScope(shared.filter(isForDefaults)),
      gang: byScope(shared.filter(isForGangs)),
      kinds: Object.fromEntries(kinds),
      mpiV2beta1: rulesOf(mpiV2beta1),
    },
    // A runtime decides whether its jobs have a PodGroup, so those rules do not depend on a value.
    trainJob: {
      always: byScope(trainJobRules().filter((rule) => !isForDefaults(rule) && !editsSharedRuntimes(rule))),
      allNamespaces: byScope(trainJobRules().filter(editsSharedRuntimes)),
      trainerLease: { cluster: [TRAINER_LEASE_RULE] },
      namespaceDefaults: byScope(trainJobRules().filter(isForDefaults)),
    },
    shuffle: byScope(shuffleRules),
    webhook: {
      own: webhookRules({ secret: '$SECRET' }).own,
      groups: { ...Object.fromEntries(groups), [TRAINER_GROUP]: { cluster, served } },
    },
  };
}
