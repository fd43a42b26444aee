export const MEASURES = {
  seconds: { title: 'time', unit: 's', decimals: 2 },
  cpuSeconds: { title: 'CPU', unit: 's', decimals: 2 },
  peakMiB: { title: 'peak memory', unit: 'MiB', decimals: 1 },
} as const;

export type MeasureName = keyof typeof MEASURES;

export const MEASURE_NAMES = Object.keys(MEASURES) as readonly MeasureName[];

/** One trial's figures. One that this system cannot give is left out. */
export type Sample = { readonly [Name in MeasureName]?: number | undefined };
