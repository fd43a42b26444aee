import { JobSetLabel, LabelKey } from '@muster/labels';
import { addWebhook, type Condition, createsPods } from './condition.ts';

/** A webhook gives each new pod a replica type that its job does not have. */
export const labelChangingWebhook: Condition = {
  weight: 2,
  appliesTo: createsPods,
  begin: (context) =>
    addWebhook(
      context,
      { verb: 'create', resource: 'pods' },
      {
        kind: 'rewrite',
        rewrite(pod) {
          context.hit();
          const isOfTrainJob = pod.metadata?.labels?.[JobSetLabel.replicatedJob] !== undefined;
          const key = isOfTrainJob ? JobSetLabel.replicatedJob : LabelKey.replicaType;
          const labels = { ...pod.metadata?.labels, [key]: 'rewritten' };
          return { ...pod, metadata: { ...pod.metadata, labels } };
        },
      },
    ),
};
