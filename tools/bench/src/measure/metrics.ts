/** The lines of a Prometheus page that are series, as name and value. */
export function seriesIn(page: string): (readonly [name: string, value: number])[] {
  return [...page.matchAll(/^([a-zA-Z_:][\w:]*)(?:\{.*\})? (\S+)$/gm)].map(([, name = '', value]) => [
    name,
    Number(value),
  ]);
}

/** The sum over all of a metric's series. */
export function sumOf(page: string, metric: string): number {
  return seriesIn(page).reduce((sum, [name, value]) => sum + (name === metric ? value : 0), 0);
}

export async function readPage(url: string): Promise<string> {
  return (await fetch(url)).text();
}

export async function readMetric(url: string, metric: string): Promise<number> {
  return sumOf(await readPage(url), metric);
}
