import { RoleBindings, Roles, ServiceAccounts } from '@muster/kube-client';
import { childResourceSource, type Content } from '../../child-resources/source.ts';
import type { ChildResource } from '../../framework.ts';
import type { Job } from '../../job.ts';

const READ = { apiGroups: [''], resources: ['pods'], verbs: ['get', 'list', 'watch'] };
const EXEC = { apiGroups: [''], resources: ['pods/exec'], verbs: ['create'] };

const launcherName = (job: Job): string => `${job.name}-launcher`;

export function serviceAccountName(job: Job): string {
  return job.group('Launcher')?.template.spec?.serviceAccountName || launcherName(job);
}

function launcherChild(content: (job: Job) => Content): Omit<ChildResource, 'source'> {
  return {
    lifetime: 'job',
    holds: 'pods',
    name: launcherName,
    wanted: (job) => ({ labels: { app: job.name }, content: content(job) }),
  };
}

export const serviceAccount: ChildResource = {
  ...launcherChild(() => ({})),
  source: childResourceSource(ServiceAccounts, () => ({ content: {} })),
  name: serviceAccountName,
  mayBorrow: () => true,
};

export const role: ChildResource = {
  ...launcherChild((job) => {
    const resourceNames = job.hosts('Worker');
    // A rule with no names would cover every pod in the namespace.
    return { rules: resourceNames.length > 0 ? [READ, { ...EXEC, resourceNames }] : [READ] };
  }),
  source: childResourceSource(Roles, ({ rules }) => ({ content: { rules } })),
  grants: [EXEC],
};

export const roleBinding: ChildResource = {
  ...launcherChild((job) => ({
    subjects: [{ kind: 'ServiceAccount', name: serviceAccountName(job), namespace: job.namespace }],
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: launcherName(job) },
  })),
  source: childResourceSource(RoleBindings, ({ subjects, roleRef }) => ({ content: { subjects, roleRef } })),
};
