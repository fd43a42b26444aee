import {
  FIELDS_OF_OTHER_VERSIONS,
  type PublishedApi,
  type PublishedSchema,
  referenceIn,
  shortName,
} from './openapi.ts';

/** Types that are written out where they are used, because their schema says less or more than their JSON does. */
const INLINED: Record<string, string> = {
  IntOrString: 'number | string',
  // A quantity may be sent as a number, but the API server always returns a string.
  Quantity: 'string',
  RawExtension: 'object',
};

/**
 * Fields that are declared as written here and not as published. Programs pass us objects typed with the npm package
 * kubernetes-types 1.30, and take ours as such, so a field must be optional in both or in neither.
 */
const OVERRIDDEN: Record<string, Record<string, string>> = {
  HostAlias: { ip: 'ip?: string' },
  HostIP: { ip: 'ip?: string' },
  PodIP: { ip: 'ip?: string' },
  ResourceRule: { verbs: 'verbs?: Array<string>' },
  StatefulSetSpec: { serviceName: 'serviceName: string' },
  Status: { apiVersion: 'apiVersion?: string', kind: 'kind?: string' },
  ValidatingAdmissionPolicyBindingList: { items: 'items?: Array<ValidatingAdmissionPolicyBinding>' },
  ValidatingAdmissionPolicyList: { items: 'items?: Array<ValidatingAdmissionPolicy>' },
  // This quantity is copied from a RemoteShuffleService, which stores it as the user wrote it.
  HPAScalingRules: { tolerance: 'tolerance?: number | string' },
};

const SCALARS = { string: 'string', integer: 'number', number: 'number', boolean: 'boolean' };

/** `core/v1` for `io.k8s.api.core.v1.Pod`. Types that belong to no API group have no module. */
function moduleOf(fullName: string): string | undefined {
  return /^io\.k8s\.(?:api|apimachinery\.pkg\.apis)\.(\w+\.v\d+)\.\w+$/
    .exec(fullName)?.[1]
    ?.replace('.', '/');
}

const fileOf = (module: string): string => `${module.replace('/', '-')}.generated.ts`;

/** Narrows `apiVersion` and `kind` to their only values, for a type that is one kind in one group. */
function typeMetaOf(schema: PublishedSchema): Record<string, string> {
  const [only, ...others] = schema['x-kubernetes-group-version-kind'] ?? [];
  if (!only || others.length > 0) return {};
  return { apiVersion: `'${only.group ? `${only.group}/` : ''}${only.version}'`, kind: `'${only.kind}'` };
}

function sourceOf(module: string, types: readonly (readonly [string, PublishedSchema])[]): string {
  const imported = new Set<string>();

  function nameOf(fullName: string): string {
    const name = shortName(fullName);
    const home = moduleOf(fullName);
    if (INLINED[name]) return INLINED[name];
    if (home === undefined) throw new Error(`${fullName} belongs to no API group. Add it to INLINED.`);
    if (home === module) return name;
    imported.add(home);
    return `${home.replace('/', '')}.${name}`;
  }

  function typeOf(schema: PublishedSchema, overridden: Record<string, string> = {}): string {
    const target = referenceIn(schema);
    if (target !== undefined) return nameOf(target);
    if (schema.type === 'array') return `Array<${typeOf(schema.items ?? {})}>`;
    if (schema.type !== undefined && schema.type !== 'object') return SCALARS[schema.type];
    if (schema.additionalProperties) return `Record<string, ${typeOf(schema.additionalProperties)}>`;
    if (!schema.properties) return 'object';
    const typeMeta = typeMetaOf(schema);
    const fields = Object.entries(schema.properties).map(
      ([name, field]) =>
        overridden[name] ??
        `${name}${schema.required?.includes(name) ? '' : '?'}: ${typeMeta[name] ?? typeOf(field)}`,
    );
    return `{ ${fields.join('; ')} }`;
  }

  const declarations = types.map(([fullName, schema]) => {
    const name = shortName(fullName);
    if (!schema.properties) return `export type ${name} = ${typeOf(schema)};`;
    const properties = { ...schema.properties, ...FIELDS_OF_OTHER_VERSIONS[name] };
    return `export interface ${name} ${typeOf({ ...schema, properties }, OVERRIDDEN[name])}`;
  });
  const imports = [...imported]
    .sort()
    .map((home) => `import type * as ${home.replace('/', '')} from './${fileOf(home)}';`);
  return [...imports, ...declarations, ''].join('\n');
}

/** The TypeScript source of each API group and version, by file name. */
export function typescriptModules({ schemas }: PublishedApi): Map<string, string> {
  const sorted = [...schemas].sort(([a], [b]) => (a < b ? -1 : 1));
  const modules = new Set(sorted.flatMap(([fullName]) => moduleOf(fullName) ?? []));
  // core/v1 also publishes a few types of other groups, for subresources such as `pods/eviction`.
  for (const module of ['authentication/v1', 'autoscaling/v1', 'policy/v1']) modules.delete(module);
  return new Map(
    [...modules].map((module) => [
      fileOf(module),
      sourceOf(
        module,
        sorted.filter(([fullName]) => moduleOf(fullName) === module),
      ),
    ]),
  );
}
