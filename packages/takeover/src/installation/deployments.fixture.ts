import type { Deployment } from './deployment.ts';

export function deploymentOf({ name = 'd', metadata = {}, podLabels = {}, container = {} } = {}): Deployment {
  return {
    metadata: { namespace: 'ns', name, uid: name, resourceVersion: '1', ...metadata },
    spec: {
      selector: { matchLabels: podLabels },
      template: { metadata: { labels: podLabels }, spec: { containers: [{ name: 'main', ...container }] } },
    },
  };
}
