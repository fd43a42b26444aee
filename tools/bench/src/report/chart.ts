import { headingOf, type MeasureName, MEASURES } from '../measure/measures.ts';
import type { Results } from './results.ts';

const LABELS = 190;
const BARS = 430;
const WIDTH = LABELS + BARS + 80;
const ROW = 20;
const COLOURS = { ours: '#1f6feb', baseline: '#8c959f', other: '#d4742c' };

/** An SVG with a panel per scenario: the medians of its first measure, with the spread as a line. */
export function chart(scenarios: readonly Results[]): string {
  const shapes: string[] = [];
  let y = 0;
  for (const { title, contenders } of scenarios) {
    const [measure] = Object.keys(contenders[0]?.measures ?? {}) as MeasureName[];
    if (!measure) continue;
    const rows = contenders.flatMap(({ name, measures: { [measure]: summary } }) =>
      summary ? [{ name, ...summary }] : [],
    );
    const most = Math.max(...rows.map(({ highest }) => highest)) || 1;
    const x = (value: number) => (LABELS + (BARS * value) / most).toFixed(1);
    y += 1.6 * ROW;
    shapes.push(
      `<text x="10" y="${y}" font-weight="bold">${escaped(`${title} (${headingOf(measure)})`)}</text>`,
    );
    for (const { name, median, lowest, highest } of rows) {
      y += ROW;
      shapes.push(
        `<text x="${LABELS - 8}" y="${y}" text-anchor="end">${escaped(name)}</text>`,
        `<path d="M${LABELS} ${y - 4}H${x(median)}" stroke="${colourOf(name)}" stroke-width="14"/>`,
        `<path d="M${x(lowest)} ${y - 4}H${x(highest)}" stroke="#1f2328"/>`,
        `<text x="${x(highest)}" dx="6" y="${y}">${median.toFixed(MEASURES[measure].decimals)}</text>`,
      );
    }
  }
  const size = `width="${WIDTH}" height="${y + ROW}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12" fill="#1f2328">`,
    `<rect ${size} fill="#fff"/>`,
    ...shapes,
    '</svg>\n',
  ].join('\n');
}

function colourOf(name: string): string {
  if (name.startsWith('bare')) return COLOURS.baseline;
  return /^(upstream|mpi-operator|Indexed|JobSet)/.test(name) ? COLOURS.other : COLOURS.ours;
}

const escaped = (text: string) => text.replace(/[<&]/g, (char) => `&#${char.charCodeAt(0)};`);
