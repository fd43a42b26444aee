import { renderChart } from '@muster/chart';

export interface Monitoring {
  readonly groups: readonly { readonly rules: readonly { alert: string; expr: string }[] }[];
  /** The dashboard's, with Grafana's variable filled in. */
  readonly queries: readonly string[];
}

export async function renderMonitoring(): Promise<Monitoring> {
  const monitoring = { serviceMonitor: true, alerts: true, dashboard: true };
  const objects = await renderChart({ values: { crds: { install: false }, monitoring } });
  const find = (wanted: string): unknown => objects.find(({ kind }) => kind === wanted);
  const { spec } = find('PrometheusRule') as { spec: Pick<Monitoring, 'groups'> };
  const [json = ''] = Object.values((find('ConfigMap') as { data: Record<string, string> }).data);
  const { panels } = JSON.parse(json) as { panels: { targets: { expr: string }[] }[] };
  const queries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
  return { ...spec, queries: queries.map((query) => query.replaceAll('$__rate_interval', '5m')) };
}

const FROM_PROMETHEUS = ['namespace', 'job', 'pod', 'deployment'];

/** Each metric or label that a query names and that these pages of `/metrics` do not have. */
export function unknownIn({ groups, queries }: Monitoring, pages: string): string[] {
  const all = [...queries, ...groups.flatMap(({ rules }) => rules.map(({ expr }) => expr))];
  return all.flatMap((query) => {
    const grouped = [...query.matchAll(/by \((.*?)\)/g)].flatMap(([, labels = '']) => labels.split(', '));
    const selectors = [...query.matchAll(/(\w+)\{(.*?)\}/g)];
    if (selectors.length === 0) return [query];
    return selectors.flatMap(([, metric = '', matchers = '']) => {
      if (metric === 'up') return [];
      if (!pages.includes(`# TYPE ${metric.replace(/_bucket$/, '')} `)) return [metric];
      // A counter has no series, and so no labels, until it has counted something.
      const [series] = new RegExp(`^${metric}[{ ].*`, 'm').exec(pages) ?? [];
      return [...grouped, ...(matchers.match(/\w+(?==~?")/g) ?? [])]
        .filter((label) => series && !FROM_PROMETHEUS.includes(label))
        .filter((label) => !new RegExp(`[{,]${label}="`).test(series ?? ''))
        .map((label) => `${metric}{${label}}`);
    });
  });
}
