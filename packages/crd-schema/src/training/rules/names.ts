import { own } from '../../validation/json.ts';
import { rule, type Rule } from '../../validation/rule.ts';
import type { Pruned } from '../../validation/validate.ts';
import { celReplicas, replicaMapOf, replicasOf, type ReplicaLayout } from '../layout.ts';

export const MAX_LABEL = 63;
export const DNS_1035_LABEL = /^[a-z]([-a-z0-9]*[a-z0-9])?$/;

/** The job's name ends up in label values and in the names of Services. */
export function nameRules(layout: ReplicaLayout): Rule[] {
  return layout.hasServices ? [dnsLabel(), serviceNamesFit(layout)] : [labelValue()];
}

function labelValue(): Rule {
  return rule<Pruned>({
    at: [],
    field: '.metadata.name',
    type: 'Invalid',
    message: `must be at most ${MAX_LABEL} characters, because it becomes a label on the job's pods`,
    always: {
      cel: (job) => `size(${job}.metadata.name) <= ${MAX_LABEL}`,
      holds: ({ metadata: { name = '' } }) => name.length <= MAX_LABEL,
    },
  });
}

export function dnsLabel(): Rule {
  return rule<Pruned>({
    at: [],
    field: '.metadata.name',
    type: 'Invalid',
    message:
      `must be a DNS-1035 label: at most ${MAX_LABEL} lower-case letters, digits and '-', ` +
      'starting with a letter and ending with a letter or digit',
    always: {
      cel: (job) =>
        `size(${job}.metadata.name) <= ${MAX_LABEL} && ${job}.metadata.name.matches('${DNS_1035_LABEL.source}')`,
      holds: ({ metadata: { name = '' } }) => name.length <= MAX_LABEL && DNS_1035_LABEL.test(name),
    },
  });
}

function serviceNamesFit(layout: ReplicaLayout): Rule {
  const mapOf = (job: string) => `${job}.spec.${layout.replicaField}`;
  const celFits = (job: string) => {
    const replicas = celReplicas(layout, mapOf(job));
    const length = `size(${job}.metadata.name) + size(k) + size(string(${replicas} - 1)) + 2`;
    return `${replicas} <= 0 || ${length} <= ${MAX_LABEL}`;
  };
  const celNotGrown =
    `has(oldSelf.spec) && k in ${mapOf('oldSelf')} && ` +
    `${celReplicas(layout, mapOf('self'))} <= ${celReplicas(layout, mapOf('oldSelf'))}`;

  const fits = (job: Pruned, old?: Pruned) =>
    Object.entries(replicaMapOf(layout, job.spec)).every(([type, entry]) => {
      const replicas = replicasOf(layout, type, entry);
      const before = own(replicaMapOf(layout, old?.spec), type);
      return (
        replicas <= 0 ||
        `${job.metadata.name ?? ''}-${type}-${replicas - 1}`.length <= MAX_LABEL ||
        (before !== undefined && replicas <= replicasOf(layout, type, before))
      );
    });

  return rule<Pruned>({
    at: [],
    field: '.metadata.name',
    type: 'Invalid',
    message:
      `must be short enough for every Service name, <name>-<replica type>-<index>, to fit in ${MAX_LABEL} ` +
      'characters: use a shorter name or fewer replicas',
    always: { cel: (job) => `!has(${job}.spec) || ${mapOf(job)}.all(k, ${celFits(job)})`, holds: fits },
    onUpdate: {
      cel: `!has(self.spec) || ${mapOf('self')}.all(k, ${celFits('self')} || (${celNotGrown}))`,
      holds: fits,
    },
  });
}
