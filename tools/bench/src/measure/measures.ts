export const MEASURES = {
  seconds: { title: 'time', unit: 's', decimals: 2 },
  cpuSeconds: { title: 'CPU', unit: 's', decimals: 2 },
  peakMiB: { title: 'peak memory', unit: 'MiB', decimals: 1 },
  serverCpuSeconds: { title: "API server's CPU", unit: 's', decimals: 2 },
  requests: { title: 'requests', unit: '', decimals: 0 },
  writes: { title: 'writes', unit: '', decimals: 0 },
  logRequests: { title: 'log requests', unit: '', decimals: 0 },
  stepSeconds: { title: 'time to the next step', unit: 's', decimals: 2 },
  podsKept: { title: 'pods kept', unit: '', decimals: 0 },
  smallSeconds: { title: "small job's time", unit: 's', decimals: 2 },
  smallShare: { title: "small job's share", unit: '%', decimals: 1 },
  addedMiB: { title: 'growth with unrelated pods', unit: 'MiB', decimals: 1 },
  restartMiB: { title: 'peak after a restart', unit: 'MiB', decimals: 1 },
  residentMiB: { title: 'memory', unit: 'MiB', decimals: 1 },
  sockets: { title: 'sockets', unit: '', decimals: 0 },
  series: { title: 'metric series', unit: '', decimals: 0 },
  p50Ms: { title: 'median', unit: 'ms', decimals: 2 },
  p99Ms: { title: 'p99', unit: 'ms', decimals: 2 },
  lastRequestSeconds: { title: 'time to the last request', unit: 's', decimals: 2 },
  etcdCpuSeconds: { title: "etcd's CPU", unit: 's', decimals: 2 },
  managerCpuSeconds: { title: "controller manager's CPU", unit: 's', decimals: 2 },
  relayCpuSeconds: { title: "relay's CPU", unit: 's', decimals: 2 },
  laterCpuSeconds: { title: 'CPU after the clock', unit: 's', decimals: 2 },
  laterServerCpuSeconds: { title: "API server's CPU after the clock", unit: 's', decimals: 2 },
  laterRequests: { title: 'requests after the clock', unit: '', decimals: 0 },
  connections: { title: 'new connections', unit: '', decimals: 0 },
  sentMiB: { title: 'sent', unit: 'MiB', decimals: 1 },
  receivedMiB: { title: 'received', unit: 'MiB', decimals: 1 },
  queuedSeconds: { title: 'total wait for flow control', unit: 's', decimals: 2 },
  idleRoundTripMs: { title: 'round trip when idle', unit: 'ms', decimals: 1 },
  roundTripMs: { title: 'round trip under load', unit: 'ms', decimals: 1 },
} as const;

export type MeasureName = keyof typeof MEASURES;

/** Those of a trial that does one piece of work. */
export const TRIAL_MEASURES: readonly MeasureName[] = [
  'seconds',
  'cpuSeconds',
  'peakMiB',
  'serverCpuSeconds',
];

/** One trial's figures. One that this system cannot give is left out. */
export type Sample = { readonly [Name in MeasureName]?: number | undefined };

export function headingOf(measure: MeasureName): string {
  const { title, unit } = MEASURES[measure];
  return unit ? `${title}, ${unit}` : title;
}

/** One line, for showing progress. */
export function describeSample(sample: Sample, measures: readonly MeasureName[]): string {
  const figures = measures
    .filter((each) => sample[each] !== undefined)
    .map((each) => {
      const { title, decimals, unit } = MEASURES[each];
      return `${title} ${sample[each]?.toFixed(decimals)} ${unit}`.trim();
    });
  return figures.join(', ');
}
