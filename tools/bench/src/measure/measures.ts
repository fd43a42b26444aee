export const MEASURES = {
  seconds: { title: 'time', unit: 's', decimals: 2 },
  cpuSeconds: { title: 'CPU', unit: 's', decimals: 2 },
  peakMiB: { title: 'peak memory', unit: 'MiB', decimals: 1 },
  p50Ms: { title: 'median', unit: 'ms', decimals: 2 },
  p99Ms: { title: 'p99', unit: 'ms', decimals: 2 },
} as const;

export type MeasureName = keyof typeof MEASURES;

/** Those of a trial that does one piece of work. */
export const TRIAL_MEASURES: readonly MeasureName[] = ['seconds', 'cpuSeconds', 'peakMiB'];

/** One trial's figures. One that this system cannot give is left out. */
export type Sample = { readonly [Name in MeasureName]?: number | undefined };
