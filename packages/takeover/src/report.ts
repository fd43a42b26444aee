/** What one switch moves: mpi-operator's jobs, or the workloads of the other Go operators. */
export type Part = 'mpi-operator' | 'others';

/** A `blocker` stops the switch, a `risk` stops it unless it is forced, and a `warning` is only printed. */
export type Severity = 'blocker' | 'risk' | 'warning';

export interface Finding {
  readonly severity: Severity;
  /** Such as `PyTorchJob team/mnist`. */
  readonly subject: string;
  readonly message: string;
}

export interface Write {
  readonly verb: 'create' | 'patch' | 'delete';
  readonly kind: string;
  readonly name: string;
  /** What a patch sets, such as `metadata.labels.muster/managed-by`. */
  readonly fields: readonly string[];
}

/** What Muster would do to one job or shuffle service as soon as it starts. */
export interface PlannedWrites {
  readonly subject: string;
  readonly writes: readonly Write[];
  /** The Deployments of the coordinators that would restart, one at a time. */
  readonly coordinators: readonly string[];
}

export interface DeploymentSummary {
  readonly program: string;
  readonly namespace: string;
  readonly name: string;
  readonly replicas: number;
  /** How many replicas it has while it is in charge. */
  readonly wanted: number;
}

/** All that is known before the first write. It is plain JSON. */
export interface SwitchReport {
  readonly direction: 'takeover' | 'rollback';
  readonly release: { readonly namespace: string; readonly name: string };
  /** What this switch moves. The other part is not touched. */
  readonly part?: Part | undefined;
  /** The chart's values to set afterwards, so that the next upgrade does not undo the switch. */
  readonly helmValues?: Readonly<Record<string, boolean | 'inherit'>> | undefined;
  /** Where an earlier run stopped, if it did not finish. */
  readonly unfinished?: string | undefined;
  readonly old: readonly DeploymentSummary[];
  readonly muster: readonly DeploymentSummary[];
  readonly steps: readonly string[];
  readonly workloads: readonly PlannedWrites[];
  readonly findings: readonly Finding[];
}

const finding =
  (severity: Severity) =>
  (subject: string, message: string): Finding => ({ severity, subject, message });

export const blocker = finding('blocker');
export const risk = finding('risk');
export const warning = finding('warning');

export function titleOf(kind: string, { namespace, name }: { namespace?: string; name: string }): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** The first few of many names. */
export function firstFew(names: readonly string[], max = 3): string {
  const rest = names.length - max;
  return names.slice(0, max).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
