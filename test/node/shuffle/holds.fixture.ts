import { expect } from '@jest/globals';
import { RECORD_ANNOTATION, RemoteShuffleService } from '@muster/crd-schema';
import { type Cluster, eventually } from '@muster/local-cluster';

// Some steps of a drain last milliseconds. These admission policies refuse the write that would end a step, so that a
// test can kill the operator in that step.

/** An annotation on a RemoteShuffleService. Once the record matches this pattern, no update may stop it matching. */
export const HOLD_RECORD = 'hold-record';
/** A label on a pod, which cannot be deleted while it has it. */
export const HOLD_POD = 'hold-pod';

const matches = (object: string) =>
  `${object}.metadata.annotations[?'${RECORD_ANNOTATION}'].orValue('').matches(object.metadata.annotations['${HOLD_RECORD}'])`;

function policy(name: string, rule: object, expression: string): object[] {
  const head = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
  const spec = {
    matchConstraints: { resourceRules: [{ apiVersions: ['*'], ...rule }] },
    validations: [{ expression, message: 'held by the test' }],
  };
  return [
    { ...head, kind: 'ValidatingAdmissionPolicy', spec },
    {
      ...head,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ];
}

export async function installHolds({ kubectl }: Pick<Cluster, 'kubectl'>): Promise<void> {
  const items = [
    ...policy(
      HOLD_RECORD,
      { apiGroups: ['uniffle.apache.org'], resources: [RemoteShuffleService.plural], operations: ['UPDATE'] },
      `!object.metadata.?annotations[?'${HOLD_RECORD}'].hasValue() || !${matches('oldObject')} || ${matches('object')}`,
    ),
    ...policy(
      HOLD_POD,
      { apiGroups: [''], resources: ['pods'], operations: ['DELETE'] },
      `!oldObject.metadata.?labels[?'${HOLD_POD}'].hasValue()`,
    ),
  ];
  await kubectl(['create', '--filename=-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });

  // A policy takes effect a moment after it is stored. This pod fits no Node, so it never runs.
  const overrides = JSON.stringify({ spec: { nodeSelector: { nowhere: 'true' } } });
  await kubectl([
    'run',
    'canary',
    '--image=busybox',
    `--labels=${HOLD_POD}=true`,
    `--overrides=${overrides}`,
  ]);
  await eventually('the admission policies to take effect', () =>
    expect(kubectl(['delete', 'pod', 'canary', '--dry-run=server'])).rejects.toThrow('held by the test'),
  );
}
