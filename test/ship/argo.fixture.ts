import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHART } from '@muster/chart';
import { findTool, run } from '@muster/local-cluster';
import { parse } from 'yaml';

const { data: scripts } = parse(readFileSync(join(CHART, 'argocd/health.generated.yaml'), 'utf8')) as {
  data: Record<string, string>;
};

function toLua(value: unknown): string {
  if (typeof value === 'string') return `"${[...Buffer.from(value)].map((byte) => `\\${byte}`).join('')}"`;
  if (value === null || typeof value !== 'object') return String(value ?? 'nil');
  const fields = Array.isArray(value)
    ? value.map(toLua)
    : Object.entries(value).map(([key, inner]) => `[${toLua(key)}]=${toLua(inner)}`);
  return `{${fields.join(',')}}`;
}

export interface Checked {
  readonly apiVersion: string;
  readonly kind: string;
}

/** Runs the check that Argo CD would pick. As there by default, it has no string library. */
export async function healthOf(object: Checked): Promise<{ status: string; message: string }> {
  const script = scripts[`resource.customizations.health.${object.apiVersion.split('/')[0]}_${object.kind}`];
  const input = `
    local check = assert(loadstring(${toLua(script)}))
    getmetatable("").__index = nil
    local health = setfenv(check, { obj = ${toLua(object)}, ipairs = ipairs, pairs = pairs })()
    io.write(health.status, " ", health.message)`;
  const [status = '', ...words] = (await run([await findTool('lua'), '-'], { input })).split(' ');
  return { status, message: words.join(' ') };
}
