export const ExitCode = {
  succeeded: 0,
  /** The job failed, or cannot go on. */
  failed: 1,
  /** Bad arguments, a bad manifest, or something missing from the machine or the cluster. */
  refused: 2,
  /** The job's objects were made, but on a control plane, where nothing runs. */
  notRun: 3,
  interrupted: 130,
} as const;
