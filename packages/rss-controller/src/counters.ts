import type { CounterSpec, HistogramSpec } from '@muster/controller-runtime';

export const counters = {
  drainsStarted: {
    name: 'muster_shuffle_drains_started_total',
    help: 'Drains begun, by what asked for them.',
    labelNames: ['service_namespace', 'cause'],
  },
  drainsFinished: {
    name: 'muster_shuffle_drains_finished_total',
    help: 'Drains that let their server go, by the grounds, or that were cancelled.',
    labelNames: ['service_namespace', 'outcome'],
  },
  upgradesFinished: {
    name: 'muster_shuffle_upgrades_finished_total',
    help: 'Upgrades and restarts completed.',
    labelNames: ['service_namespace', 'strategy'],
  },
} as const satisfies Record<string, CounterSpec>;

export const drainDuration: HistogramSpec = {
  name: 'muster_shuffle_drain_duration_seconds',
  help: 'From the start of a drain until its server may go.',
  labelNames: ['cause'],
  buckets: [5, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14_400, 43_200, 86_400],
};
