import { TRAINER_GROUP } from '@muster/crd-schema';

export const TRAINING_GROUP = 'kubeflow.org';
export const SHUFFLE_GROUP = 'uniffle.apache.org';
/** The groups that are served by default. */
export const API_GROUPS = [TRAINING_GROUP, SHUFFLE_GROUP] as const;

export type ApiGroup = (typeof API_GROUPS)[number];

/** Trainer's group is served only on request, since registering for it would replace the webhook of a running Trainer. */
export const SERVABLE_GROUPS = [...API_GROUPS, TRAINER_GROUP] as const;

// These are the Go webhooks' names, so that their configurations are replaced and do not stay in force beside ours.
export const TRAINING_CONFIGURATION = 'validator.training-operator.kubeflow.org';
export const SHUFFLE_CONFIGURATION = 'rss-webhook';
export const TRAINER_CONFIGURATION = 'validator.trainer.kubeflow.org';
export const TRAINER_MUTATING_CONFIGURATION = 'defaulter.trainer.kubeflow.org';

export const CONFIGURATIONS_OF = {
  [TRAINING_GROUP]: [TRAINING_CONFIGURATION],
  [SHUFFLE_GROUP]: [SHUFFLE_CONFIGURATION],
  [TRAINER_GROUP]: [TRAINER_CONFIGURATION, TRAINER_MUTATING_CONFIGURATION],
} as const;

/** The default names and port, which are those of the Go webhook being replaced. Uniffle's apply whenever its group is served. */
export function defaultsFor(groups: readonly string[]): {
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
