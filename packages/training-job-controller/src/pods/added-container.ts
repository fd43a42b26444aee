// A namespace's admission rules apply to every container of a pod, including the init containers that Muster adds. The
// user has made the main container comply with them, so an added container takes its settings from that one.

import type {
  Container,
  PodSpec,
  ResourceRequirements,
  SecurityContext,
} from '@muster/kubernetes-api/core/v1';
import type { Job } from '../job.ts';
import { defaultSettings } from '../settings.ts';

/** Devices such as GPUs are left out, since an added container never uses one. */
const SHARED_RESOURCES = ['cpu', 'memory', 'ephemeral-storage'];

/** `container`, made acceptable wherever the main container of this replica type is. If it has no resources, it gets that one's. */
export function likeMainContainer(container: Container, job: Job, type: string): Container {
  const { template, mainContainer } = job.group(type) ?? {};
  const pod = template?.spec;
  const main = pod?.containers.find(({ name }) => name === mainContainer);
  if (!pod || !main) return container;

  const { initContainerUser = defaultSettings.initContainerUser, initContainerInheritsResources } =
    job.settings;
  const securityContext = securityContextLike(main, pod, initContainerUser);
  // The API server refuses a container that asks for more than its pod's own `resources`, as our amounts may.
  const inheritsResources =
    !container.resources || initContainerInheritsResources || Object.keys(pod.resources ?? {}).length > 0;
  return {
    ...container,
    ...(Object.keys(securityContext).length > 0 && { securityContext }),
    ...(inheritsResources && { resources: resourcesLike(main) }),
  };
}

/** The main container's user and restrictions, and none of its privileges. */
function securityContextLike(main: Container, pod: PodSpec, fallbackUser: number): SecurityContext {
  const own = main.securityContext ?? {};
  const mustBeNonRoot = own.runAsNonRoot ?? pod.securityContext?.runAsNonRoot;
  // The job's image may name a user itself. Ours name none, and the kubelet would refuse to run them as root.
  const needsUser = mustBeNonRoot && pod.securityContext?.runAsUser === undefined && fallbackUser > 0;
  const fields: SecurityContext = {
    runAsUser: own.runAsUser ?? (needsUser ? fallbackUser : undefined),
    runAsGroup: own.runAsGroup,
    runAsNonRoot: own.runAsNonRoot,
    seLinuxOptions: own.seLinuxOptions,
    readOnlyRootFilesystem: own.readOnlyRootFilesystem,
    allowPrivilegeEscalation: own.allowPrivilegeEscalation === false ? false : undefined,
    capabilities: own.capabilities?.drop && { drop: own.capabilities.drop },
    seccompProfile: defaultProfileIfConfined(own.seccompProfile),
    appArmorProfile: defaultProfileIfConfined(own.appArmorProfile),
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** A `Localhost` profile was written for the job's program, and may forbid what our scripts do. */
function defaultProfileIfConfined(profile: { type: string } | undefined) {
  return profile && profile.type !== 'Unconfined' ? ({ type: 'RuntimeDefault' } as const) : undefined;
}

/** An init container ends before the main container starts, so these amounts add nothing to what the pod needs. */
function resourcesLike({ resources = {} }: Container): ResourceRequirements {
  const shared = (amounts: NonNullable<ResourceRequirements['limits']>) =>
    Object.fromEntries(Object.entries(amounts).filter(([name]) => SHARED_RESOURCES.includes(name)));
  const { requests, limits } = resources;
  return { ...(requests && { requests: shared(requests) }), ...(limits && { limits: shared(limits) }) };
}
