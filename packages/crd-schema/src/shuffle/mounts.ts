import { entryPath, type FieldError } from '../validation/field-error.ts';
import { CONFIGURATION_VOLUME, EXCLUDE_VOLUME, hostVolumeName, splitPath } from './paths.ts';
import { ROLES, type RoleName, type ShuffleServiceSpec } from './spec.ts';

/** Clashes between the volumes and mounts of different fields, which would cost too much to find in CEL. */
export function checkMounts(spec: ShuffleServiceSpec): FieldError[] {
  return ROLES.flatMap((role) => checkRole(spec, role));
}

function checkRole(spec: ShuffleServiceSpec, role: RoleName): FieldError[] {
  const { configDir, hostPathMounts = {}, volumes = [], volumeMounts = [] } = spec[role];
  const isCoordinator = role === 'coordinator';
  const at = (field: string, key: string | number) => entryPath(`spec.${role}.${field}`, key);
  const hostPaths = Object.entries(hostPathMounts).filter(([host]) => host !== '');
  const trim = (path = '') => path.replace(/\/$/, '');

  const ownVolumes = [CONFIGURATION_VOLUME, ...(isCoordinator ? [EXCLUDE_VOLUME] : [])];
  const ownPaths = [
    configDir,
    ...(isCoordinator ? [splitPath(spec.coordinator.excludeNodesFilePath).directory] : []),
  ];
  // Two host paths with one name break a rule of their own.
  const hostVolumes = new Map(hostPaths.map(([host]) => [hostVolumeName(host), at('hostPathMounts', host)]));
  return [
    ...hostPaths
      .filter(([, path]) => !path.startsWith('/'))
      .map(([host]): FieldError => ({
        type: 'Invalid',
        path: at('hostPathMounts', host),
        message: 'must be an absolute path in the container',
      })),
    ...repeats('volume name', ownVolumes, [
      ...hostVolumes,
      ...volumes.map(({ name }, index) => [name, at('volumes', index)] as const),
    ]),
    ...repeats('mount path', ownPaths.map(trim), [
      ...hostPaths.map(([host, path]) => [trim(path), at('hostPathMounts', host)] as const),
      ...volumeMounts.map(({ mountPath }, index) => [trim(mountPath), at('volumeMounts', index)] as const),
    ]),
  ];
}

function repeats(
  what: string,
  taken: readonly string[],
  uses: readonly (readonly [value: string, path: string])[],
): FieldError[] {
  const seen = new Set(taken);
  return uses.flatMap(([value, path]): FieldError[] => {
    const isRepeat = Boolean(value) && seen.has(value);
    seen.add(value);
    return isRepeat
      ? [
          {
            type: 'Invalid',
            path,
            message: `repeats the ${what} ${value}, which the pod already has: choose another`,
          },
        ]
      : [];
  });
}
