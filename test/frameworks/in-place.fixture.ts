import { expect } from '@jest/globals';
import { RECORD_ANNOTATION, trainingRecord } from '@muster/crd-schema';
import type { NodeCluster } from '@muster/local-cluster';

export const IN_PLACE = { 'muster/restart-strategy': 'in-place', 'muster/restart-grace': '3s' };

/** The job has had one incident, and these pods, which were created for its first attempt, have also run the second. */
export async function expectOneRestartInPlace(
  node: NodeCluster,
  job: string,
  pods: readonly string[],
): Promise<void> {
  const { metadata } = JSON.parse(await node.kubectl(['get', job, '--output=json']));
  expect(trainingRecord.parse(metadata.annotations[RECORD_ANNOTATION], metadata.uid)).toMatchObject({
    record: { history: [{ action: 'Restart', keepsPods: true }] },
  });
  // A pod's variables cannot be changed, and its annotation can.
  const attempts =
    '{.spec.containers[0].env[?(@.name=="MUSTER_ATTEMPT")].value} {.metadata.annotations.muster/attempt}';
  for (const pod of pods)
    expect([pod, await node.kubectl(['get', 'pod', pod, `--output=jsonpath=${attempts}`])]).toEqual([
      pod,
      '1 2',
    ]);
}
