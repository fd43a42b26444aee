import type { MeasureName, Sample } from '../measure/measures.ts';
import type { ProfiledTrial } from '../measure/profile-operator.ts';
import type { Results } from '../report/results.ts';
import type { PerformanceTarget } from '../report/target.ts';
import type { BenchEnv, Scope } from '../env/bench-env.ts';

export interface Trial {
  readonly sample: Sample;
  /** Trials with the same `output` must have the same `fingerprint`. */
  readonly stored?: { readonly output: string; readonly fingerprint: string } | undefined;
}

/** One row of a table. */
export interface Entry {
  readonly name: string;
  readonly isBaseline: boolean;
  readonly maxRounds?: number | undefined;
  run(env: BenchEnv, scope: Scope): Promise<Trial>;
}

/** Work that each entry does once per round, on a control plane of its own. */
export interface Scenario {
  readonly title: string;
  /** The first is the one that the chart shows. */
  readonly measures: readonly MeasureName[];
  readonly entries: readonly Entry[];
  readonly targets: readonly PerformanceTarget[];
  /** As YAML, if it needs other CRDs than the usual ones. */
  readonly crds?: string;
  /** The trial to run for `--profile`, if it has one. */
  profiled?(env: BenchEnv, scope: Scope): ProfiledTrial;
}

export interface Settings {
  readonly rounds: number;
  /** The size of the large job, to which the other sizes are proportional. Targets are set only for 1,000. */
  readonly replicas: number;
  /** The length of the churn. */
  readonly minutes: number;
  /** The path of a training-operator 1.9 binary. */
  readonly upstream?: string | undefined;
  /** The path of a checkout of training-operator 1.9, which holds its RBAC manifests. */
  readonly upstreamSource?: string | undefined;
  /** The path of an mpi-operator 0.8 binary. */
  readonly mpiOperator?: string | undefined;
  /** The path of a JobSet 0.12 controller. */
  readonly jobset?: string | undefined;
  /** The path of a checkout of that version, which holds its CRD and webhook configurations. */
  readonly jobsetSource?: string | undefined;
  /** The path of a Kubeflow Trainer 2.3 controller. It needs `jobset`. */
  readonly trainer?: string | undefined;
  /** The path of a checkout of that version, which holds its CRDs and webhook configurations. */
  readonly trainerSource?: string | undefined;
  /** How many rounds of a recovery scenario go on to the fifth failure. Each takes minutes, mostly of fixed delays. */
  readonly longRounds: number;
  /** The directory for the operator's CPU profiles. None is taken without it. */
  readonly profile?: string | undefined;
}

export const FULL_SIZE = 1000;

/** What `--only` names. */
export interface Part {
  readonly name: string;
  run(settings: Settings, signal: AbortSignal): Promise<Results[]>;
}
