// Two CRDs and three operators can claim MPIJobs. These checks keep the app from running jobs that are not its own.

import type { Controller } from '@muster/controller-runtime';
import { MPIJob, MPIJobV2beta1 } from '@muster/crd-schema';
import { namespaceOfHeldLease } from './lease-holder.ts';

/** Adds the checks to a controller of MPIJobs. `isVersionChosen` says that an administrator has asked for its version. */
export function withMpiStartChecks(controller: Controller, isVersionChosen: boolean): Controller {
  const { kind, apiVersion } = controller.owners.resource;
  if (kind !== MPIJob.kind) return controller;
  const isV2beta1 = apiVersion === MPIJobV2beta1.apiVersion;
  return {
    ...controller,
    async whyNotStart(client, { signal, now }): Promise<string | undefined> {
      if (await client.serves(isV2beta1 ? MPIJob : MPIJobV2beta1, { signal })) {
        return (
          `No MPIJob is run, because the cluster serves both ${MPIJob.apiVersion} and ${MPIJobV2beta1.apiVersion}. They are ` +
          'run differently, and a job does not say which it was written for. Serve only one in the CRD mpijobs.kubeflow.org'
        );
      }
      const namespace =
        isV2beta1 && !isVersionChosen
          ? await namespaceOfHeldLease(client, 'mpi-operator', { signal, now })
          : undefined;
      return (
        namespace &&
        `No MPIJob is run, because mpi-operator holds its Lease in the namespace ${namespace}. To leave the jobs to it, give ` +
          '--mpi-job-version=v1. If it serves other namespaces than this operator, give --mpi-job-version=v2beta1'
      );
    },
  };
}
