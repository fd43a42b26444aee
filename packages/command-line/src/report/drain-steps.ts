/** The steps of a drain, in order. */
export const DRAIN_STEPS: readonly string[] = [
  'Identifying',
  'Excluding',
  'Emptying',
  'Drained',
  'Replacing',
  'Readmitting',
];
