import { rule, type Rule } from '../../validation/rule.ts';
import type { JobSpec } from '../spec.ts';

/** The parts of `runPolicy` that cannot change. */
export function runPolicyRules(): Rule[] {
  const managerOf = (spec: string) =>
    `(has(${spec}.runPolicy) && has(${spec}.runPolicy.managedBy) ? ${spec}.runPolicy.managedBy : '')`;
  return [
    // On the spec, because a rule on the field would not see it being added or removed.
    rule<JobSpec>({
      at: ['spec'],
      field: '.runPolicy.managedBy',
      type: 'Invalid',
      message: 'is immutable: create a new job to hand it to another controller',
      onUpdate: {
        cel: `${managerOf('self')} == ${managerOf('oldSelf')}`,
        holds: (spec, old) => (spec.runPolicy?.managedBy ?? '') === (old.runPolicy?.managedBy ?? ''),
      },
    }),
    rule<string>({
      at: ['spec', 'runPolicy', 'schedulingPolicy', 'queue'],
      type: 'Invalid',
      message: 'is immutable: create a new job to use another queue',
      onUpdate: { cel: 'self == oldSelf', holds: (queue, old) => queue === old },
    }),
  ];
}
