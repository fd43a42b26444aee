export const TRAINING_GROUP = 'kubeflow.org';
export const SHUFFLE_GROUP = 'uniffle.apache.org';
export const API_GROUPS = [TRAINING_GROUP, SHUFFLE_GROUP] as const;

export type ApiGroup = (typeof API_GROUPS)[number];

// These are the Go webhooks' names, so that their configurations are replaced and do not stay in force beside ours.
export const TRAINING_CONFIGURATION = 'validator.training-operator.kubeflow.org';
export const SHUFFLE_CONFIGURATION = 'rss-webhook';

export const CONFIGURATION_OF = {
  [TRAINING_GROUP]: TRAINING_CONFIGURATION,
  [SHUFFLE_GROUP]: SHUFFLE_CONFIGURATION,
} as const;

/** The default names and port, which are those of the Go webhook being replaced. With both groups, Uniffle's apply. */
export function defaultsFor(groups: readonly ApiGroup[]): {
  readonly namespace: string;
  readonly service: string;
  readonly secret: string;
  readonly port: number;
} {
  return groups.includes(SHUFFLE_GROUP)
    ? { namespace: 'kube-system', service: 'rss-webhook', secret: 'rss-webhook-certs', port: 9876 }
    : {
        namespace: 'kubeflow',
        service: 'training-operator',
        secret: 'training-operator-webhook-cert',
        port: 9443,
      };
}
