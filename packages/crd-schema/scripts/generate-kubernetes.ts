// Writes everything that comes from Kubernetes' OpenAPI: the schemas that our CRDs embed, and the TypeScript types of
// @muster/kubernetes-api. One run writes both from one API server, so that they describe the same version.
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { embeddedSchemas } from './embedded-schemas.ts';
import { readPublishedApi } from './openapi.ts';
import { typescriptModules } from './typescript-types.ts';

const { kubeconfig, kubectl } = parseArgs({
  options: { kubeconfig: { type: 'string' }, kubectl: { type: 'string', default: 'kubectl' } },
}).values;
if (kubeconfig === undefined) throw new Error('Usage: --kubeconfig FILE [--kubectl PROGRAM]');

const api = readPublishedApi(kubectl, kubeconfig);

function write(path: string, source: string): void {
  const header = `// Generated from the OpenAPI of Kubernetes ${api.version} (Apache-2.0) by \`npm run generate -w packages/crd-schema\`. Do not edit.\n`;
  writeFileSync(new URL(`../../${path}`, import.meta.url), header + source);
  console.log(`Wrote packages/${path}`);
}

const schemas = embeddedSchemas(api);
const lines = [...schemas.keys()].sort().map((name) => `"${name}":${JSON.stringify(schemas.get(name))}`);
write(
  'crd-schema/src/schema/kubernetes.generated.ts',
  `export const SCHEMA_VERSION: string = '${api.version}';
// A string, so that it is parsed only by programs that ask for a schema.
export const KUBERNETES_TYPES: string = String.raw\`{
${lines.join(',\n')}
}\`;
`,
);

write(
  'kubernetes-api/src/version.generated.ts',
  `/** The version of Kubernetes that the types describe. */
export const KUBERNETES_VERSION: string = '${api.version}';
`,
);
for (const [file, source] of typescriptModules(api)) write(`kubernetes-api/src/${file}`, source);
