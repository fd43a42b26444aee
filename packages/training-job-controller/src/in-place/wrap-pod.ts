import { createHash } from 'node:crypto';
import { formatWrapperInstruction, WRAPPER_ANNOTATION } from '@muster/crd-schema';
import type { Container, Volume, VolumeMount } from '@muster/kubernetes-api/core/v1';
import type { JobContext } from '../context.ts';
import { likeMainContainer } from '../pods/added-container.ts';
import { withMounts } from '../pods/pod-spec.ts';
import type { Group, Job } from '../job.ts';
import { memoizePerJob } from '../memoize.ts';
import type { NewPod } from '../policy.ts';
import { currentAttempt } from '../recovery/attempt.ts';
import { isFailureTolerated } from '../recovery/tolerated.ts';
import { SPEC_HASH_ANNOTATION, WRAPPER_NAME } from './cached-wrapper.ts';
import { runInstruction, stopInstruction } from './instructions.ts';

const WRAPPER_MOUNT: VolumeMount = { name: WRAPPER_NAME, mountPath: '/.muster/wrapper' };
const INSTRUCTION_MOUNT: VolumeMount = { name: 'muster-instruction', mountPath: '/.muster/instruction' };
const INSTRUCTION_FILE = 'json';
const VOLUMES: readonly Volume[] = [
  { name: WRAPPER_MOUNT.name, emptyDir: {} },
  {
    name: INSTRUCTION_MOUNT.name,
    downwardAPI: {
      items: [
        { path: INSTRUCTION_FILE, fieldRef: { fieldPath: `metadata.annotations['${WRAPPER_ANNOTATION}']` } },
      ],
    },
  },
];

/** It covers all that a pod is built from. The number of replicas is among that, since it is in their environment. */
export const specHashOf = memoizePerJob(({ spec }: Job): string =>
  createHash('sha256')
    .update(JSON.stringify({ ...spec, runPolicy: undefined }))
    .digest('hex')
    .slice(0, 12),
);

/** `pod` with the wrapper before its main container's command. One that is created during a restart waits at the barrier. */
export function wrapPod(context: JobContext, group: Group, { metadata, spec, ...pod }: NewPod): NewPod {
  const { job, record } = context;
  const instruction = record.restarting
    ? stopInstruction(context, group)
    : runInstruction(job, currentAttempt(record));
  const annotations = {
    ...metadata.annotations,
    [WRAPPER_ANNOTATION]: formatWrapperInstruction(instruction),
    [SPEC_HASH_ANNOTATION]: specHashOf(job),
  };
  return {
    ...pod,
    metadata: { ...metadata, annotations },
    spec: {
      ...spec,
      restartPolicy: keepsOwnRestartPolicy(context, group) ? spec.restartPolicy : 'OnFailure',
      // A native sidecar's resources are added to those of the init containers after it. So ours is the first.
      initContainers: [installer(job, group), ...(spec.initContainers ?? [])],
      containers: spec.containers.map((each) =>
        each.name === group.mainContainer ? withWrapper(each) : each,
      ),
      volumes: [...(spec.volumes ?? []), ...VOLUMES],
    },
  };
}

/**
 * A pod outlasts a crash only if the kubelet starts its container again. That is of no use to a batch Job's pod, which is
 * always replaced, nor to a replica that the job goes on without.
 */
function keepsOwnRestartPolicy(context: JobContext, group: Group): boolean {
  // A framework's own rule for failures comes before the restart policy, and the whole job restarts under MPI's.
  const mayFailAlone = !context.framework.failureAction && isFailureTolerated(context, { group });
  return group.restartPolicy === 'Always' || !!group.inBatchJob || mayFailAlone;
}

/** With the main container's CPU and memory, it changes neither the pod's QoS class nor what a quota or Kueue counts. */
function installer(job: Job, { type }: Group): Container {
  const container: Container = {
    name: WRAPPER_NAME,
    image: job.settings.restartWrapperImage,
    imagePullPolicy: 'IfNotPresent',
    args: ['install', WRAPPER_MOUNT.mountPath],
    volumeMounts: [WRAPPER_MOUNT],
  };
  return likeMainContainer(container, job, type);
}

function withWrapper(main: Container): Container {
  const { command = [], terminationMessagePath = '/dev/termination-log' } = main;
  const wrapper = [
    `${WRAPPER_MOUNT.mountPath}/restart-wrapper`,
    'run',
    `--instruction-file=${INSTRUCTION_MOUNT.mountPath}/${INSTRUCTION_FILE}`,
    `--state-dir=${WRAPPER_MOUNT.mountPath}`,
    `--termination-log=${terminationMessagePath}`,
  ];
  return withMounts({ ...main, command: [...wrapper, '--', ...command] }, WRAPPER_MOUNT, INSTRUCTION_MOUNT);
}
