import { schemaOf } from '../schema/resource-definition.ts';
import { checkStructure } from '../validation/structure.ts';
import { RemoteShuffleService } from './resource.ts';
import {
  type CoordinatorSpec,
  DEFAULTS,
  type RoleSpec,
  type ShuffleServerSpec,
  type ShuffleServiceSpec,
} from './spec.ts';

interface Given extends Partial<Omit<ShuffleServiceSpec, 'coordinator' | 'shuffleServer'>> {
  readonly coordinator?: Partial<CoordinatorSpec>;
  readonly shuffleServer?: Partial<ShuffleServerSpec>;
}

/**
 * A copy of the spec as an API server would store it. It takes any value: what has the wrong type is dropped,
 * and a required string that is missing becomes empty. Only validation says whether the result is usable.
 */
export function applyShuffleDefaults(spec: unknown): ShuffleServiceSpec {
  const schema = schemaOf(RemoteShuffleService).properties?.['spec'] ?? {};
  const given = (checkStructure(schema, spec, 'spec').value ?? {}) as Given;
  const { coordinator = {}, shuffleServer = {} } = given;
  return {
    configMapName: '',
    ...given,
    coordinator: { ...DEFAULTS.coordinator, ...withRoleDefaults(coordinator) },
    shuffleServer: {
      ...DEFAULTS.shuffleServer,
      ...withRoleDefaults(shuffleServer),
      upgradeStrategy: { type: 'FullUpgrade', ...shuffleServer.upgradeStrategy },
    },
  };
}

function withRoleDefaults<T extends Partial<RoleSpec>>(role: T): T & RoleSpec {
  const { autoscaler } = role;
  return {
    image: '',
    xmxSize: '',
    configDir: '',
    ...DEFAULTS.role,
    ...role,
    ...(autoscaler?.hpaSpec && {
      autoscaler: { ...autoscaler, hpaSpec: { ...DEFAULTS.hpaSpec, ...autoscaler.hpaSpec } },
    }),
  };
}
