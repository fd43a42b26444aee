import type { Cause } from './finding.ts';

export interface AdviceSubject {
  readonly namespace?: string | undefined;
  /** Set only if the pod still exists. */
  readonly pod?: string | undefined;
  readonly container?: string | undefined;
  readonly node?: string | undefined;
  /** The container has been started again since it failed. */
  readonly hasRestarted?: boolean | undefined;
  /** The failure did not count against `backoffLimit`. */
  readonly wasFree?: boolean | undefined;
}

export const RESTART_AFTER_EDIT =
  'An edited template reaches only new pods, so restart the workload after correcting it.';

/** What to do about a replica's problem, whether the pod has it now or only the job's record tells of it. */
export function adviceFor(
  cause: Cause,
  { namespace, pod, container, node, hasRestarted, wasFree }: AdviceSubject,
): string[] {
  const flags = `${container ? ` -c ${container}` : ''}${hasRestarted ? ' --previous' : ''}`;
  const logs = pod ? [`Read its log: kubectl logs -n ${namespace} ${pod}${flags}`] : [];
  const describe = pod ? [`See its details and events: kubectl describe pod -n ${namespace} ${pod}`] : [];
  const retry = wasFree
    ? []
    : [
        'To retry after this without counting against backoffLimit, annotate the job with muster/failure-rules.',
      ];
  const create = (what: string) => [
    `Create the ${what} in namespace ${namespace}, or correct its name in the template.`,
  ];
  const advice: Partial<Record<Cause, string[]>> = {
    Unschedulable: [
      'Ask for fewer resources or replicas, loosen the node selector or tolerations, or wait for nodes to come free.',
      ...describe,
    ],
    WaitingForGang: [
      'Wait for room for the whole gang, or lower the replicas, their requests or schedulingPolicy.minAvailable.',
    ],
    ImagePull: [
      'Check the name and tag of the image, and imagePullSecrets if its registry is private.',
      RESTART_AFTER_EDIT,
    ],
    MissingVolume: [
      'Check that the claim exists and is bound, and that its volume can be mounted on that node.',
      ...describe,
    ],
    MissingConfigMap: create('ConfigMap or its key'),
    MissingSecret: create('Secret or its key'),
    CannotStart: ["Check the container's command, security context and mounts.", ...describe],
    PodRejected: [
      'If the template sets nodeName, use a node selector instead, so that the scheduler checks that the pod fits.',
      `Otherwise have an administrator check the kubelet and the device plugins of ${node ? `node ${node}` : 'the node'}.`,
    ],
    OutOfMemory: [
      `Raise resources.limits.memory${container ? ` of container ${container}` : ''}, or use less, as with a smaller batch.`,
    ],
    Evicted: [
      'If the node ran short, request the memory and ephemeral storage that the pod really uses.',
      "If the pod exceeded a limit of its own, raise that emptyDir's sizeLimit or its ephemeral-storage limit.",
      ...retry,
    ],
    Preempted: ['Give the pods a higher priorityClassName, or run when the cluster has room.', ...retry],
    PodDeleted: ['Find out who deleted the pod, such as a node drain or an autoscaler.', ...retry],
    NodeLost: [
      `Have an administrator look at ${node ? `node ${node}` : 'the node'}.`,
      'With the annotation muster/lost-node-grace, a training job replaces such pods by itself.',
    ],
    Stalled: [
      'Look in the logs for a hang, such as a collective that one rank never joined.',
      'If the job is only quiet, raise muster/stall-timeout.',
    ],
    StartupDeadline: ['Remove what held the replicas up, or raise muster/startup-deadline.'],
    SidecarRunning: [
      'Annotate the job with muster/finish-on: main-container, or make the sidecar an init container with restartPolicy: Always.',
    ],
    WaitingForMaster: [
      "If this lasts although the master is ready, check the master's Service and the cluster's DNS.",
      ...logs,
    ],
    CrashLoop: logs,
    ReplicaFailed: pod
      ? logs
      : [
          'The pod and its log are gone. With terminationMessagePolicy: FallbackToLogsOnError, the last lines are kept.',
        ],
  };
  return advice[cause] ?? [];
}
