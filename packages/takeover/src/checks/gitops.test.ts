import { expect, test } from '@jest/globals';
import { deploymentOf } from '../installation/deployments.fixture.ts';
import { checkGitOps } from './gitops.ts';

test.each([
  [{ annotations: { 'argocd.argoproj.io/tracking-id': 'x' } }, ['Argo CD']],
  [{ managedFields: [{ manager: 'kustomize-controller' }] }, ['Flux']],
  [{ ownerReferences: [{ kind: 'KfDef', name: 'k', uid: 'u', controller: true }] }, ['KfDef k']],
  [{ managedFields: [{ manager: 'helm' }, { manager: 'kube-controller-manager' }] }, []],
])('names what would undo the scaling of %j', (metadata, names) => {
  const messages = checkGitOps(deploymentOf({ metadata })).map(({ message }) => message.split(' manages')[0]);
  expect(messages).toEqual(names);
});
