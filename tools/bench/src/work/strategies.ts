/** One of Muster's ways to restart a whole job. */
export interface Strategy {
  readonly name: string;
  readonly annotations: Readonly<Record<string, string>>;
}

export const IN_PLACE: Strategy = {
  name: 'muster in place',
  annotations: { 'muster/restart-strategy': 'in-place' },
};

export const RECREATING: Strategy = {
  name: 'muster re-creating',
  annotations: { 'muster/restart-scope': 'job' },
};
