export const ExitCode = {
  succeeded: 0,
  /** The job failed, or cannot go on. */
  failed: 1,
  /** Bad arguments, a bad manifest, or something missing from the machine or the cluster. */
  refused: 2,
  /** The job's objects were created on a control plane, where no container runs. */
  notRun: 3,
  interrupted: 130,
} as const;
