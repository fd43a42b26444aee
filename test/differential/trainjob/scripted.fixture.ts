import type { RuntimeObject } from '@muster/crd-schema';
import { scriptedCase } from '../compare/case.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import type { Action, Case } from './actions.fixture.ts';
import { jobOf, runtimeOf, trainerStep } from './manifests.fixture.ts';

export interface Script {
  /** Fields of the job's spec, of the runtime's, and of the JobSet in that. */
  readonly job?: object;
  readonly runtime?: object;
  readonly jobSet?: object;
  readonly runtimeName?: string;
  /** They name pods without the job's name. */
  readonly actions?: readonly Action[];
  /** How the case ends under Trainer. */
  readonly outcome: string;
}

/** By default a job is of two nodes of torch. */
export function scripted(scripts: Readonly<Record<string, Script>>): Case[] {
  return Object.entries(scripts).map(
    ([name, { job, runtime: fields, jobSet, runtimeName, actions = [], outcome }]) => {
      const template = { spec: { replicatedJobs: [trainerStep()], ...jobSet } };
      const runtime = runtimeOf(runtimeName ?? name, { mlPolicy: { torch: {} }, template, ...fields });
      const manifest = jobOf(name, runtime, { trainer: { numNodes: 2 }, ...job });
      return {
        ...scriptedCase(manifest as unknown as Job, actions),
        runtime: runtime as RuntimeObject,
        outcome,
      };
    },
  );
}
